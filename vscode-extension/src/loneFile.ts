/** Debugs the file in the editor without a launch.json. A .cu file is built before every start and restart. */

import * as fs from "node:fs";
import * as path from "node:path";
import * as vscode from "vscode";
import { findCudaTool, run } from "./adapter";

/** Returns undefined unless the editor has a file that can be debugged by itself. */
export function loneFileConfiguration(context: vscode.ExtensionContext): vscode.DebugConfiguration | undefined {
  const document = vscode.window.activeTextEditor?.document;
  if (!document || !/\.(cu|py)$/.test(document.fileName)) return undefined;
  const source = document.fileName;
  const launch = { name: path.basename(source), type: "cuda-dap", request: "launch", cwd: path.dirname(source) };
  // The program can read input only in a terminal, which the debug console would cover.
  const common = { ...launch, console: "integratedTerminal", internalConsoleOptions: "neverOpen" };
  if (source.endsWith(".py")) return { ...common, program: source };
  const builds = path.join((context.storageUri ?? context.globalStorageUri).fsPath, "builds");
  // With `__rebuilds`, the adapter has VS Code start a new session for each restart.
  return { ...common, program: path.join(builds, path.basename(source, ".cu")), __rebuilds: source };
}

/** Builds a lone file's program. If that fails it shows why, and cancels the start. */
export async function buildLoneFile({ configuration, workspaceFolder }: vscode.DebugSession): Promise<void> {
  const { __rebuilds: source, program } = configuration;
  if (typeof source !== "string") return;
  const nvcc = findCudaTool("nvcc");
  if (!nvcc) throw new Error("nvcc was not found in PATH or $CUDA_HOME. Install the CUDA toolkit to build this file.");
  await vscode.workspace.textDocuments.find(({ fileName }) => fileName === source)?.save();
  fs.mkdirSync(path.dirname(program), { recursive: true });
  const flags = vscode.workspace.getConfiguration("cuda-dap").get<string[]>("nvccFlags", []);
  const execution = new vscode.ProcessExecution(nvcc, ["-g", "-G", ...(await keepingPtx(nvcc, flags)), "-o", program, source]);
  const [scope, matchers] = [workspaceFolder ?? vscode.TaskScope.Workspace, ["$cuda-dap-nvcc", "$cuda-dap-host"]];
  const task = new vscode.Task({ type: "process" }, scope, "nvcc", "cuda-dap", execution, matchers);
  task.presentationOptions = { reveal: vscode.TaskRevealKind.Silent, clear: true };
  const title = `Building ${path.basename(source)}`;
  const progress = { location: vscode.ProgressLocation.Notification, title, cancellable: true };
  const status = await vscode.window.withProgress(progress, (_, cancellation) => runTask(task, cancellation));
  if (status === 0) return;
  if (status !== undefined) void explainFailure(source);
  throw new vscode.CancellationError();
}

/** Returns the exit status, or undefined if the task was cancelled. */
function runTask(task: vscode.Task, cancellation: vscode.CancellationToken): Promise<number | undefined> {
  return new Promise((resolve, reject) => {
    const listener = vscode.tasks.onDidEndTaskProcess((event) => {
      if (event.execution.task.source !== task.source) return;
      listener.dispose();
      resolve(event.exitCode);
    });
    vscode.tasks.executeTask(task).then((execution) => cancellation.onCancellationRequested(() => execution.terminate()), reject);
  });
}

async function explainFailure(source: string): Promise<void> {
  const message = `nvcc could not build ${path.basename(source)}. The terminal has all its output.`;
  if (await vscode.window.showErrorMessage(message, "Show Problems")) {
    await vscode.commands.executeCommand("workbench.panel.markers.view.focus");
  }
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
