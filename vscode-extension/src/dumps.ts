/** Opens core dumps, from a command or from a click on their file. */

import * as path from "node:path";
import * as vscode from "vscode";
import { loadPage } from "./page";

export async function debugDump(chosen?: vscode.Uri): Promise<boolean> {
  const dump = chosen ?? (await vscode.window.showOpenDialog({ title: "Open a GPU core dump" }))?.[0];
  if (!dump) return false;
  const config = { name: path.basename(dump.fsPath), type: "cuda-dap", request: "attach", coreFile: dump.fsPath };
  const folder = vscode.workspace.getWorkspaceFolder(dump) ?? vscode.workspace.workspaceFolders?.[0];
  const hasStarted = await vscode.debug.startDebugging(folder, config);
  // VS Code does this by itself only for a window's first session, and at breakpoints.
  if (hasStarted) await vscode.commands.executeCommand("workbench.view.debug");
  return hasStarted;
}

/** Stands in for the warning about a binary file, with a button that debugs the dump. */
export class DumpEditor implements vscode.CustomReadonlyEditorProvider {
  constructor(private readonly root: vscode.Uri) {}

  openCustomDocument(uri: vscode.Uri): vscode.CustomDocument {
    return { uri, dispose: () => undefined };
  }

  resolveCustomEditor({ uri }: vscode.CustomDocument, panel: vscode.WebviewPanel): void {
    loadPage(panel.webview, this.root, "dump");
    panel.webview.onDidReceiveMessage(async () => {
      if (await debugDump(uri)) panel.dispose();
    });
  }
}
