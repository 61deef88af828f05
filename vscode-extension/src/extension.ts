import * as vscode from "vscode";
import { Adapter } from "./adapter";
import { Configurations, debugDump, pickProcess } from "./configurations";
import { FocusItem } from "./focus";
import { GpuView } from "./gpuView";

export function activate(context: vscode.ExtensionContext): void {
  const adapter = new Adapter(context);
  const focus = new FocusItem();
  const gpu = new GpuView(context.extensionUri);
  const refresh = () => Promise.all([focus.refresh(), gpu.refresh()]);

  async function doctor(): Promise<void> {
    const [program, ...rest] = (await adapter.command()) ?? [];
    if (!program) return;
    const execution = new vscode.ProcessExecution(program, [...rest, "doctor"]);
    await vscode.tasks.executeTask(new vscode.Task({ type: "process" }, vscode.TaskScope.Workspace, "doctor", "CUDA", execution));
  }

  const commands = {
    showGpu: () => vscode.commands.executeCommand("cuda-dap.gpu.focus"),
    pickFocus: () => focus.pick(),
    install: () => adapter.install(),
    debugDump,
    doctor,
    pickProcess,
  };
  context.subscriptions.push(
    focus,
    ...Object.entries(commands).map(([name, action]) => vscode.commands.registerCommand(`cuda-dap.${name}`, action)),
    vscode.window.registerWebviewViewProvider("cuda-dap.gpu", gpu, { webviewOptions: { retainContextWhenHidden: true } }),
    vscode.debug.registerDebugConfigurationProvider("cuda-dap", new Configurations(context)),
    vscode.debug.registerDebugAdapterDescriptorFactory("cuda-dap", {
      async createDebugAdapterDescriptor() {
        const [program, ...rest] = (await adapter.command()) ?? [];
        if (!program) throw new Error("cuda-dap is not installed. Run “CUDA: Install cuda-dap”, or set cuda-dap.command.");
        return new vscode.DebugAdapterExecutable(program, rest);
      },
    }),
    vscode.debug.onDidChangeActiveStackItem(refresh),
    vscode.debug.onDidTerminateDebugSession(refresh),
  );
}
