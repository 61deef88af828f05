/** Feeds the GPU view from the adapter's own requests. It asks nothing while the view is hidden. */

import * as vscode from "vscode";
import { gpuFocus, moveFocus } from "./focus";
import { loadPage } from "./page";
import type { BlockBody, GridBody } from "./protocol";
import type { Selection, Stops } from "./stops";
import type { FromGpuView, GpuPicture, ToGpuView } from "./viewMessages";

export class GpuView implements vscode.WebviewViewProvider {
  private view?: vscode.WebviewView;
  private expression = "";
  private expressionsSession?: string;
  private refreshes = 0;

  constructor(
    private readonly root: vscode.Uri,
    private readonly stops: Stops,
  ) {
    stops.onDidChange(() => this.refresh());
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    this.view = view;
    loadPage(view.webview, this.root, "gpu");
    view.webview.onDidReceiveMessage((message: FromGpuView) => {
      if (message.kind === "focus") return moveFocus(this.stops.selection, message.focus);
      if (message.kind === "expression") this.setExpression(message.expression);
      return this.refresh();
    });
    view.onDidChangeVisibility(() => this.refresh());
    view.onDidDispose(() => (this.view = undefined));
  }

  async showAcrossThreads(expression: string): Promise<void> {
    this.setExpression(expression);
    await vscode.commands.executeCommand("cuda-dap.gpu.focus");
    await this.refresh();
  }

  private setExpression(expression: string): void {
    this.expression = expression;
    this.expressionsSession = this.stops.selection?.session.id;
  }

  private async refresh(): Promise<void> {
    const [turn, selection] = [++this.refreshes, this.stops.selection];
    if (selection && selection.session.id !== this.expressionsSession) this.setExpression("");
    if (!selection) return this.post({ kind: "notice", text: "The GPU is drawn here while a cuda-dap session is stopped." });
    await this.post({ kind: "busy" });
    if (!this.view?.visible) return;
    const message = await this.read(selection).catch((error: Error): ToGpuView => ({ kind: "notice", text: error.message }));
    if (turn === this.refreshes) await this.post(message);
  }

  private async post(message: ToGpuView): Promise<void> {
    await this.view?.webview.postMessage(message);
  }

  /** An expression that fails must not blank the picture. */
  private async read(selection: Selection): Promise<GpuPicture> {
    const expression = this.expression;
    try {
      return await readPicture(selection, expression);
    } catch (error) {
      if (!expression) throw error;
      return { ...(await readPicture(selection, "")), expression, problem: (error as Error).message };
    }
  }
}

async function readPicture(selection: Selection, expression: string): Promise<GpuPicture> {
  const { session, threadId } = selection;
  const frameId = expression && (await gpuFocus(selection)) ? selection.frameId : undefined;
  const values = { expression, frameId, numbers: true };
  const grid: GridBody = await session.customRequest("cuda/grid", { threadId, details: true, ...values });
  const shown = grid.focus?.block ?? grid.blocks[0]?.block;
  if (!shown) return { kind: "picture", expression, grid, threads: [] };
  const block: BlockBody = await session.customRequest("cuda/block", { kernel: grid.kernel, block: shown, ...values });
  return { kind: "picture", expression, grid, shown, threads: block.threads };
}
