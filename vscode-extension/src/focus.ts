/** The GPU focus in the status bar, and its picker. */

import * as vscode from "vscode";
import type { FocusArguments, FocusBody, GpuFocus } from "./protocol";
import type { Selection, Stops } from "./stops";

/** The coordinates of the selected thread, if it is a GPU thread. */
export async function gpuFocus({ session, threadId }: Selection): Promise<GpuFocus | undefined> {
  const body: FocusBody = await session.customRequest("cuda/focus", { threadId }).then(undefined, () => ({}));
  return body.focus;
}

export async function moveFocus(selection: Selection | undefined, request: FocusArguments): Promise<void> {
  await selection?.session.customRequest("cuda/focus", request).then(undefined, warn);
}

function warn(error: Error): void {
  void vscode.window.showWarningMessage(error.message);
}

/** Turns `1,1,0 5,2,0` into the words of cuda-gdb's `cuda` command. Coordinates alone are a thread's. */
function focusCommand(typed: string): string {
  const text = typed.trim().replace(/\s*,\s*/g, ",");
  if (/[a-z]/i.test(text)) return text;
  const [first, second, ...more] = text.replace(/[()]/g, " ").trim().split(/\s+/);
  return second === undefined ? `thread ${first}` : ["block", first, "thread", second, ...more].join(" ");
}

export class FocusItem implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem("cuda-dap.focus", vscode.StatusBarAlignment.Left);
  private refreshes = 0;

  constructor(private readonly stops: Stops) {
    this.item.command = "cuda-dap.pickFocus";
    this.item.name = this.item.tooltip = "CUDA focus";
    stops.onDidChange(() => this.refresh());
  }

  private async refresh(): Promise<void> {
    const [turn, selection] = [++this.refreshes, this.stops.selection];
    const focus = selection && (await gpuFocus(selection));
    if (turn !== this.refreshes) return;
    this.item.text = focus ? `$(chip) block (${focus.block}) thread (${focus.thread})` : "$(chip) no GPU thread";
    if (selection) this.item.show();
    else this.item.hide();
  }

  async pick(): Promise<void> {
    const selection = this.stops.selection;
    if (!selection) return warn(new Error("The focus can be changed while a cuda-dap session is stopped."));
    const focus = await gpuFocus(selection);
    const text = await vscode.window.showInputBox({
      title: "CUDA focus",
      value: focus && `${focus.block} ${focus.thread}`,
      placeHolder: "1,1,0 5,2,0",
      prompt: "A block and a thread, or any of kernel, block, thread, device, sm, warp and lane with its number",
    });
    if (!text?.trim()) return;
    const command = { expression: `\`cuda ${focusCommand(text)}`, context: "repl", frameId: selection.frameId };
    await selection.session.customRequest("evaluate", command).then(undefined, warn);
  }

  dispose(): void {
    this.item.dispose();
  }
}
