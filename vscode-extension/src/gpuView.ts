/** Feeds the GPU view from the adapter's own requests. It asks nothing while the view is hidden. */

import * as vscode from "vscode";
import { moveFocus, selection } from "./focus";
import type { BlockBody, GridBody } from "./protocol";
import type { FromView, ToView } from "./viewMessages";

export class GpuView implements vscode.WebviewViewProvider {
  private view?: vscode.WebviewView;
  private expression = "";
  private refreshes = 0;

  constructor(private readonly root: vscode.Uri) {}

  resolveWebviewView(view: vscode.WebviewView): void {
    this.view = view;
    const { webview } = view;
    const url = (file: string) => webview.asWebviewUri(vscode.Uri.joinPath(this.root, file)).toString();
    webview.options = { enableScripts: true, localResourceRoots: [this.root] };
    webview.html = `<!DOCTYPE html><html lang="en"><head>
      <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src ${webview.cspSource}; script-src ${webview.cspSource}">
      <link rel="stylesheet" href="${url("media/gpu.css")}"></head><body>
      <form id="controls">
        <label>Kernel <select id="kernel"></select></label>
        <label>Colour by <select id="mode">
          <option value="line">source line</option><option value="state">state</option><option value="value">value</option>
        </select></label>
        <input id="expression" aria-label="Expression" placeholder="Expression for a heat map, then Enter">
      </form>
      <p id="notice" role="status"></p>
      <main id="drawing" hidden>
        <section><h2 id="grid-title"></h2><div id="blocks" class="cells" role="listbox" aria-labelledby="grid-title"></div><ul id="grid-legend"></ul></section>
        <section><h2 id="block-title"></h2><div id="threads" class="cells" role="listbox" aria-labelledby="block-title"></div><ul id="block-legend"></ul></section>
      </main>
      <script type="module" src="${url("out/webview/main.js")}"></script></body></html>`;
    webview.onDidReceiveMessage((message: FromView) => {
      if ("focus" in message) return moveFocus(message.focus);
      this.expression = message.expression;
      return this.refresh();
    });
    view.onDidChangeVisibility(() => this.refresh());
    view.onDidDispose(() => (this.view = undefined));
  }

  async refresh(): Promise<void> {
    if (!this.view?.visible) return;
    const turn = ++this.refreshes;
    let message: ToView;
    try {
      message = await this.read(this.expression);
    } catch (error) {
      const problem = (error as Error).message;
      message = await this.read("").then((plain) => ({ ...plain, problem }), () => ({ notice: problem }));
    }
    if (turn === this.refreshes) await this.view?.webview.postMessage(message);
  }

  private async read(expression: string): Promise<ToView> {
    const selected = selection();
    if (!selected) return { notice: "The GPU is drawn here while a cuda-dap session is stopped." };
    const { session, threadId } = selected;
    const grid: GridBody = await session.customRequest("cuda/grid", { threadId, expression, numbers: true });
    const shown = grid.focus?.block ?? grid.blocks[0]?.block;
    if (!shown) return { notice: "No kernel is running." };
    const asked = { kernel: grid.kernel, block: shown, expression, numbers: true };
    const block: BlockBody = await session.customRequest("cuda/block", asked);
    return { grid, block, shown };
  }
}
