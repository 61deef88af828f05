/** The command "Debug with checks...". */

import * as vscode from "vscode";
import { loneFileConfiguration } from "./loneFile";

const IN_KERNELS = {
  nan: "Stop where the first NaN is made",
  inf: "Stop where a float overflows or is divided by zero",
  writes: "Prepare for data breakpoints on device memory",
};
const UNDER_SANITIZER = {
  memory: "Find reads and writes out of bounds",
  race: "Find races in shared memory",
  uninitialized: "Find reads of memory that was never written",
  sync: "Find wrong uses of barriers",
  leaks: "Find device memory that is never freed",
};

interface Target extends vscode.QuickPickItem {
  folder?: vscode.WorkspaceFolder;
  config: vscode.DebugConfiguration;
}

export async function debugWithChecks(context: vscode.ExtensionContext): Promise<void> {
  const targets = findTargets(context);
  if (!targets.length) {
    void vscode.window.showWarningMessage("Open a .cu or .py file, or add a cuda-dap configuration to launch.json.");
    return;
  }
  const items = [...section("Inside the kernels", IN_KERNELS), ...section("Or under compute-sanitizer", UNDER_SANITIZER)];
  const checks = await vscode.window.showQuickPick(items, { title: "Debug with checks", canPickMany: true });
  if (!checks?.length) return;
  const target = targets.length > 1 ? await vscode.window.showQuickPick(targets, { title: "What to debug" }) : targets[0];
  if (!target) return;
  const names = checks.map(({ label }) => label);
  await vscode.debug.startDebugging(target.folder, { ...target.config, name: `${target.label} (${names})`, checks: names });
}

function section(label: string, checks: Record<string, string>): vscode.QuickPickItem[] {
  const items = Object.entries(checks).map(([label, description]) => ({ label, description }));
  return [{ label, kind: vscode.QuickPickItemKind.Separator }, ...items];
}

function findTargets(context: vscode.ExtensionContext): Target[] {
  const targets: Target[] = (vscode.workspace.workspaceFolders ?? []).flatMap((folder) =>
    vscode.workspace
      .getConfiguration("launch", folder)
      .get<vscode.DebugConfiguration[]>("configurations", [])
      .filter((config) => config.type === "cuda-dap" && config.request === "launch" && !config.coreFile)
      .map((config) => ({ label: config.name, description: "launch.json", folder, config })),
  );
  const [config, file] = [loneFileConfiguration(context), vscode.window.activeTextEditor?.document.uri];
  if (!config || !file) return targets;
  return [...targets, { label: config.name, description: "this file", folder: vscode.workspace.getWorkspaceFolder(file), config }];
}
