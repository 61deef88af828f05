/** Finds the adapter, or installs the copy that ships in the extension. */

import { execFile } from "node:child_process";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";

export type Command = [string, ...string[]];

export const run = promisify(execFile);

export function findProgram(name: string, more: string[]): string | undefined {
  const folders = [...(process.env.PATH ?? "").split(path.delimiter).filter(Boolean), ...more];
  return folders.map((folder) => path.join(folder, name)).find((file) => fs.existsSync(file));
}

export class Adapter {
  constructor(private readonly context: vscode.ExtensionContext) {}

  private get environment(): string {
    return path.join(this.context.globalStorageUri.fsPath, `python-${this.context.extension.packageJSON.version}`);
  }

  private find(): Command | undefined {
    const [configured, ...rest] = vscode.workspace.getConfiguration("cuda-dap").get<string[]>("command", []);
    if (configured) return [configured, ...rest];
    const found = findProgram("cuda-dap", [path.join(os.homedir(), ".local/bin"), path.join(this.environment, "bin")]);
    return found ? [found] : undefined;
  }

  /** Undefined if the user declines to install it. */
  async command(): Promise<Command | undefined> {
    if (!this.find()) {
      const offer = "cuda-dap, the debug adapter, was not found. Install it for this extension? It needs Python 3.10 or later.";
      if (await vscode.window.showInformationMessage(offer, { modal: true }, "Install")) await this.install();
    }
    return this.find();
  }

  async install(): Promise<void> {
    const wheels = this.context.asAbsolutePath("python");
    const bin = path.join(this.environment, "bin");
    const options = { location: vscode.ProgressLocation.Notification, title: "Installing cuda-dap" };
    await vscode.window.withProgress(options, async () => {
      await run("python3", ["-m", "venv", this.environment]);
      await run(path.join(bin, "pip"), ["install", ...fs.readdirSync(wheels).map((name) => path.join(wheels, name))]);
      if (!findProgram("cuda-gdb", ["/usr/local/cuda/bin"])) await run(path.join(bin, "cuda-dap"), ["install-debugger"]);
    });
  }
}
