/** Fills in configurations: F5 without a launch.json, and the process picker. */

import * as fs from "node:fs";
import * as path from "node:path";
import * as vscode from "vscode";
import { run } from "./adapter";
import { loneFileConfiguration } from "./loneFile";

export class Configurations implements vscode.DebugConfigurationProvider {
  constructor(private readonly context: vscode.ExtensionContext) {}

  provideDebugConfigurations(): vscode.DebugConfiguration[] {
    const folder = "${workspaceFolder}";
    return [{ name: "CUDA: Launch", type: "cuda-dap", request: "launch", program: `${folder}/a.out`, cwd: folder }];
  }

  resolveDebugConfiguration(
    folder: vscode.WorkspaceFolder | undefined,
    config: vscode.DebugConfiguration,
  ): vscode.DebugConfiguration | null {
    if (config.request) {
      if (config.processId === "${command:cuda.pickProcess}") config.processId = "${command:pickProcess}"; // Nsight's.
      return { cwd: folder?.uri.fsPath, showInstructions: true, ...config };
    }
    const lone = loneFileConfiguration(this.context);
    return lone ? { ...config, ...lone } : null; // Null opens launch.json.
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
