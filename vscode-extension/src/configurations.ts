/** Fills in configurations: F5 on a lone file, the process picker, and dumps. */

import * as fs from "node:fs";
import * as path from "node:path";
import * as vscode from "vscode";
import { findProgram, run } from "./adapter";

export class Configurations implements vscode.DebugConfigurationProvider {
  constructor(private readonly context: vscode.ExtensionContext) {}

  provideDebugConfigurations(): vscode.DebugConfiguration[] {
    const folder = "${workspaceFolder}";
    return [{ name: "CUDA: Launch", type: "cuda-dap", request: "launch", program: `${folder}/a.out`, cwd: folder }];
  }

  async resolveDebugConfiguration(
    folder: vscode.WorkspaceFolder | undefined,
    config: vscode.DebugConfiguration,
  ): Promise<vscode.DebugConfiguration | undefined | null> {
    if (config.request) {
      if (config.processId === "${command:cuda.pickProcess}") config.processId = "${command:pickProcess}"; // Nsight's.
      return { cwd: folder?.uri.fsPath, ...config };
    }
    const document = vscode.window.activeTextEditor?.document;
    if (!document || !/\.(cu|py)$/.test(document.fileName)) return null; // Opens launch.json.
    await document.save();
    const source = document.fileName;
    const program = source.endsWith(".py") ? source : await this.build(source, folder);
    const launch = { name: path.basename(source), type: "cuda-dap", request: "launch", cwd: path.dirname(source) };
    return program ? { ...config, ...launch, program } : undefined;
  }

  private async build(source: string, folder: vscode.WorkspaceFolder | undefined): Promise<string | undefined> {
    const nvcc = findProgram("nvcc", [path.join(process.env.CUDA_HOME ?? "/usr/local/cuda", "bin")]);
    if (!nvcc) throw new Error("nvcc was not found in PATH or $CUDA_HOME. Install the CUDA toolkit to build this file.");
    const builds = path.join((this.context.storageUri ?? this.context.globalStorageUri).fsPath, "builds");
    fs.mkdirSync(builds, { recursive: true });
    const program = path.join(builds, path.basename(source, ".cu"));
    const flags = vscode.workspace.getConfiguration("cuda-dap").get<string[]>("nvccFlags", []);
    const options = ["-g", "-G", ...(await keepingPtx(nvcc, flags)), "-o", program, source];
    const execution = new vscode.ProcessExecution(nvcc, options);
    const task = new vscode.Task({ type: "process" }, folder ?? vscode.TaskScope.Workspace, "nvcc", "cuda-dap", execution);
    task.presentationOptions = { reveal: vscode.TaskRevealKind.Silent, clear: true };
    const status = await new Promise<number | undefined>((resolve, reject) => {
      const listener = vscode.tasks.onDidEndTaskProcess((event) => {
        if (event.execution.task.source !== "cuda-dap") return;
        listener.dispose();
        resolve(event.exitCode);
      });
      vscode.tasks.executeTask(task).then(undefined, reject);
    });
    if (status !== 0) void vscode.window.showErrorMessage(`nvcc could not build ${path.basename(source)}. See the terminal.`);
    return status === 0 ? program : undefined;
  }
}

export async function pickProcess(): Promise<string | undefined> {
  const { stdout } = await run("ps", ["-x", "-o", "pid=,args="], { maxBuffer: 1 << 26 });
  const items = [...stdout.matchAll(/^\s*(\d+) (.*)$/gm)].map(([, pid = "", line = ""]) => ({
    pid,
    label: path.basename(line.split(" ")[0] ?? ""),
    description: usesCuda(pid) ? `${pid}, uses CUDA` : pid,
    detail: line,
  }));
  const likeliest = (item: (typeof items)[number]) => Number(item.description.endsWith("CUDA")) * 1e9 + Number(item.pid);
  items.sort((a, b) => likeliest(b) - likeliest(a));
  const options = { title: "Attach to", matchOnDescription: true, matchOnDetail: true };
  return (await vscode.window.showQuickPick(items, options))?.pid;
}

function usesCuda(pid: string): boolean {
  try {
    return fs.readFileSync(`/proc/${pid}/maps`, "utf8").includes("libcuda.so");
  } catch {
    return false;
  }
}

export async function debugDump(chosen?: vscode.Uri): Promise<void> {
  const dump = chosen ?? (await vscode.window.showOpenDialog({ title: "Open a GPU core dump" }))?.[0];
  if (!dump) return;
  const config = { name: path.basename(dump.fsPath), type: "cuda-dap", request: "attach", coreFile: dump.fsPath };
  await vscode.debug.startDebugging(vscode.workspace.getWorkspaceFolder(dump), config);
}

/** Replaces `-arch=native`, with which nvcc leaves out the PTX that the checks inside kernels start from. */
async function keepingPtx(nvcc: string, flags: string[]): Promise<string[]> {
  if (!flags.includes("-arch=native")) return flags;
  // This is the helper that nvcc itself asks. Without a GPU it fails, and nvcc then explains that.
  const query = path.join(path.dirname(fs.realpathSync(nvcc)), "__nvcc_device_query");
  const found = await run(query, []).then(({ stdout }) => stdout.match(/\d+/g), () => null);
  const targets = found?.map((number) => `-gencode=arch=compute_${number},code=[sm_${number},compute_${number}]`);
  return flags.flatMap((flag) => (flag === "-arch=native" && targets ? targets : [flag]));
}
