/** Finds the expression that a command is about. */

import * as vscode from "vscode";

/** What VS Code gives a command from the menu of a variable or a watch. From an editor's menu it gives the file. */
export type MenuArgument = { variable?: { evaluateName?: string; name?: string } } | vscode.Uri | undefined;

const MEMBER_PATH = /[A-Za-z_]\w*(?:(?:\.|->)[A-Za-z_]\w*)*/;

export async function chosenExpression(argument: MenuArgument, title: string): Promise<string | undefined> {
  const variable = argument instanceof vscode.Uri ? undefined : argument?.variable;
  if (variable?.evaluateName) return variable.evaluateName;
  const pointedAt = variable?.name ?? textAtCursor();
  if (argument instanceof vscode.Uri && pointedAt) return pointedAt;
  return (await vscode.window.showInputBox({ title, prompt: "An expression, as in a watch", value: pointedAt }))?.trim();
}

function textAtCursor(): string | undefined {
  const editor = vscode.window.activeTextEditor;
  if (!editor) return undefined;
  const { document, selection } = editor;
  const range = selection.isEmpty ? document.getWordRangeAtPosition(selection.active, MEMBER_PATH) : selection;
  return range?.isSingleLine ? document.getText(range).trim() : undefined;
}
