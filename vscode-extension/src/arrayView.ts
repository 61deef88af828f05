/** Feeds an array view from `cuda/array`. The view decides what to ask for, and this adds the selected frame. */

import * as fs from "node:fs";
import * as path from "node:path";
import * as vscode from "vscode";
import { loadPage } from "./page";
import type { ArrayArguments, ArrayBody } from "./protocol";
import type { Selection, Stops } from "./stops";
import type { ArrayQuestion, FromArrayView, ToArrayView } from "./viewMessages";

export class ArrayView {
  private readonly panel: vscode.WebviewPanel;
  private isOutdated = false;

  constructor(
    root: vscode.Uri,
    private readonly stops: Stops,
    private readonly firstExpression: string,
  ) {
    const options = { retainContextWhenHidden: true };
    this.panel = vscode.window.createWebviewPanel("cuda-dap.array", firstExpression, vscode.ViewColumn.Beside, options);
    loadPage(this.panel.webview, root, "array");
    this.panel.webview.onDidReceiveMessage((message: FromArrayView) => this.receive(message));
    this.panel.onDidChangeViewState(() => this.isOutdated && this.refresh());
    const listener = stops.onDidChange(() => this.refresh());
    this.panel.onDidDispose(() => listener.dispose());
  }

  private async refresh(): Promise<void> {
    this.isOutdated = !this.panel.visible;
    await this.post({ kind: "stop", isStopped: Boolean(this.stops.selection) && !this.isOutdated });
  }

  private async receive(message: FromArrayView): Promise<void> {
    if (message.kind === "ready") {
      await this.post({ kind: "open", expression: this.firstExpression });
      return this.refresh();
    }
    if (message.kind === "title") {
      this.panel.title = message.title;
      return;
    }
    try {
      await this.post({ kind: "answer", id: message.id, answer: await this.answer(message.question) });
    } catch (error) {
      await this.post({ kind: "answer", id: message.id, error: (error as Error).message });
    }
  }

  private async answer(question: ArrayQuestion): Promise<ArrayBody | number | string> {
    const selection = this.stops.selection;
    if (!selection) throw new Error("The program is not stopped.");
    if (question.kind === "length") return lengthOf(selection, question.expression);
    if (question.kind === "export") return exportArray(selection, question.array);
    return readArray(selection, question.array);
  }

  private async post(message: ToArrayView): Promise<void> {
    await this.panel.webview.postMessage(message);
  }
}

async function readArray({ session, frameId }: Selection, array: ArrayArguments): Promise<ArrayBody> {
  return session.customRequest("cuda/array", { ...array, frameId });
}

/** Evaluates a part of a shape, such as `rows`. A hover runs none of the program's code. */
async function lengthOf({ session, frameId }: Selection, expression: string): Promise<number> {
  const { result } = await session.customRequest("evaluate", { expression, frameId, context: "hover" });
  const length = Number(String(result).split(" ")[0]);
  if (!Number.isSafeInteger(length) || length < 1) throw new Error(`\`${expression}\` is ${result}, which is no length.`);
  return length;
}

async function exportArray(selection: Selection, array: ArrayArguments): Promise<string> {
  const folder = selection.session.workspaceFolder?.uri;
  const defaultUri = folder && vscode.Uri.joinPath(folder, "array.npy");
  const file = (await vscode.window.showSaveDialog({ defaultUri, filters: { NumPy: ["npy"] } }))?.fsPath;
  if (!file) return "";
  // The adapter replaces no file. The user has agreed to that here, but the old one must outlast a failure.
  const saveTo = fs.existsSync(file) ? path.join(path.dirname(file), `.${Date.now()}.npy`) : file;
  const { saved = "" } = await readArray(selection, { ...array, saveTo, statistics: false });
  if (saveTo !== file) fs.renameSync(saveTo, file);
  return saved.replace(saveTo, () => file);
}
