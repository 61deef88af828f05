/** Finds the adapter, or installs the copy that ships in the extension. */

import { execFile } from "node:child_process";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";

export type Command = [string, ...string[]];

const DEBUGGER_FAILED = "debuggerInstallationFailed";

export const run = promisify(execFile);

function findProgram(name: string, more: string[]): string | undefined {
  const folders = [...(process.env.PATH ?? "").split(path.delimiter).filter(Boolean), ...more];
  return folders.map((folder) => path.join(folder, name)).find((file) => fs.existsSync(file));
}

export function findCudaTool(name: string): string | undefined {
  return findProgram(name, [path.join(process.env.CUDA_HOME ?? "/usr/local/cuda", "bin")]);
}

const hasDebugger = () => Boolean(findCudaTool("cuda-gdb"));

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
    });
    if (!hasDebugger()) await this.installDebugger([path.join(bin, "cuda-dap")]);
  }

  /** Offers cuda-gdb at each start, for as long as our last try to install it has failed and there is no other. */
  async offerDebuggerAgain(config: vscode.DebugConfiguration): Promise<void> {
    const command = this.find();
    const isChosen = config.debuggerPath || config.miDebuggerPath || process.env.CUDA_DAP_GDB;
    if (!command || !this.context.globalState.get(DEBUGGER_FAILED) || isChosen || hasDebugger()) return;
    const offer = "cuda-gdb could not be installed last time. Try again? It comes from conda-forge.";
    if (await vscode.window.showInformationMessage(offer, { modal: true }, "Install")) await this.installDebugger(command);
  }

  private async installDebugger([program, ...rest]: Command): Promise<void> {
    await this.context.globalState.update(DEBUGGER_FAILED, true);
    const options = { location: vscode.ProgressLocation.Notification, title: "Installing cuda-gdb" };
    await vscode.window.withProgress(options, () =>
      run(program, [...rest, "install-debugger"]).catch((error: { stderr?: string; message: string }) => {
        const cause = error.stderr?.split("cuda-dap: ")[1] ?? error.message;
        throw new Error(`${cause.trim()}\nStart debugging again to retry.`);
      }),
    );
    await this.context.globalState.update(DEBUGGER_FAILED, undefined);
  }
}
