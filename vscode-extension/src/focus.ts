/** The GPU focus in the status bar, and its picker. */

import * as vscode from "vscode";
import type { FocusArguments, GpuFocus } from "./protocol";
import type { Coordinates } from "./viewMessages";

const spell = (coordinates: Coordinates): string => `(${coordinates.join(",")})`;

/** The session and thread that the user looks at, if they are ours and stopped. */
export function selection(): { session: vscode.DebugSession; threadId: number } | undefined {
  const item = vscode.debug.activeStackItem;
  return item instanceof vscode.DebugStackFrame && item.session.type === "cuda-dap" ? item : undefined;
}

export async function moveFocus(request: FocusArguments): Promise<void> {
  try {
    await selection()?.session.customRequest("cuda/focus", request);
  } catch (error) {
    void vscode.window.showWarningMessage((error as Error).message);
  }
}

export class FocusItem implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem("cuda-dap.focus", vscode.StatusBarAlignment.Left);

  constructor() {
    this.item.command = "cuda-dap.pickFocus";
    this.item.name = this.item.tooltip = "CUDA focus";
  }

  async refresh(): Promise<void> {
    const selected = selection();
    const asked = selected?.session.customRequest("cuda/focus", { threadId: selected.threadId });
    const focus: GpuFocus | undefined = (await asked?.then(undefined, () => undefined))?.focus;
    this.item.text = focus ? `$(chip) block ${spell(focus.block)} thread ${spell(focus.thread)}` : "$(chip) host";
    if (selection()) this.item.show();
    else this.item.hide();
  }

  async pick(): Promise<void> {
    const text = await vscode.window.showInputBox({
      title: "CUDA focus",
      placeHolder: "block 1,1,0 thread 5,2,0",
      prompt: "Any of kernel, block, thread, device, sm, warp and lane",
    });
    const frameId = (vscode.debug.activeStackItem as vscode.DebugStackFrame | undefined)?.frameId;
    if (!text) return;
    try {
      await selection()?.session.customRequest("evaluate", { expression: `\`cuda ${text}`, context: "repl", frameId });
    } catch (error) {
      void vscode.window.showWarningMessage((error as Error).message);
    }
  }

  dispose(): void {
    this.item.dispose();
  }
}
