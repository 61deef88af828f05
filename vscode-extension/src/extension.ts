import * as vscode from "vscode";
import { Adapter } from "./adapter";
import { ArrayView } from "./arrayView";
import { debugWithChecks } from "./checks";
import { Configurations, pickProcess } from "./configurations";
import { debugDump, DumpEditor } from "./dumps";
import { chosenExpression, type MenuArgument } from "./expressions";
import { keepFaultMarker } from "./faultMarker";
import { FocusItem } from "./focus";
import { GpuView } from "./gpuView";
import { buildLoneFile } from "./loneFile";
import { handleMissingSources } from "./missingSources";
import { Stops } from "./stops";

export function activate(context: vscode.ExtensionContext): void {
  const [adapter, stops, root] = [new Adapter(context), new Stops(), context.extensionUri];
  const [focus, gpu] = [new FocusItem(stops), new GpuView(root, stops)];
  keepFaultMarker(stops);
  handleMissingSources(stops);

  async function doctor(): Promise<void> {
    const [program, ...rest] = (await adapter.command()) ?? [];
    if (!program) return;
    const execution = new vscode.ProcessExecution(program, [...rest, "doctor"]);
    await vscode.tasks.executeTask(new vscode.Task({ type: "process" }, vscode.TaskScope.Workspace, "doctor", "CUDA", execution));
  }

  async function viewArray(argument: MenuArgument): Promise<void> {
    const expression = await chosenExpression(argument, "View as array");
    if (expression) new ArrayView(root, stops, expression);
  }

  async function showAcrossThreads(argument: MenuArgument): Promise<void> {
    const expression = await chosenExpression(argument, "Show across threads");
    if (expression) await gpu.showAcrossThreads(expression);
  }

  const commands = {
    showGpu: () => vscode.commands.executeCommand("cuda-dap.gpu.focus"),
    pickFocus: () => focus.pick(),
    install: () => adapter.install(),
    debugWithChecks: () => debugWithChecks(context),
    debugDump,
    doctor,
    pickProcess,
    showAcrossThreads,
    viewArray,
  };
  context.subscriptions.push(
    stops,
    focus,
    ...Object.entries(commands).map(([name, action]) => vscode.commands.registerCommand(`cuda-dap.${name}`, action)),
    vscode.window.registerWebviewViewProvider("cuda-dap.gpu", gpu, { webviewOptions: { retainContextWhenHidden: true } }),
    vscode.window.registerCustomEditorProvider("cuda-dap.dump", new DumpEditor(root)),
    vscode.debug.registerDebugConfigurationProvider("cuda-dap", new Configurations(context)),
    vscode.debug.registerDebugAdapterDescriptorFactory("cuda-dap", {
      async createDebugAdapterDescriptor(session) {
        const [program, ...rest] = (await adapter.command()) ?? [];
        if (!program) throw new Error("cuda-dap is not installed. Run “CUDA: Install cuda-dap”, or set cuda-dap.command.");
        await adapter.offerDebuggerAgain(session.configuration);
        await buildLoneFile(session);
        return new vscode.DebugAdapterExecutable(program, rest);
      },
    }),
  );
}
