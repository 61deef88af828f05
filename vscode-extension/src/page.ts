/** The frame of our web views. Their markup is fixed: the program's text reaches them only in messages. */

import * as fs from "node:fs";
import * as vscode from "vscode";

/** Loads media/NAME.html, with the styles of that name and the script webview/NAME/main.ts. */
export function loadPage(webview: vscode.Webview, root: vscode.Uri, name: "gpu" | "array" | "dump"): void {
  const url = (file: string) => webview.asWebviewUri(vscode.Uri.joinPath(root, file)).toString();
  const policy = `default-src 'none'; form-action 'none'; style-src ${webview.cspSource}; script-src ${webview.cspSource}`;
  webview.options = { enableScripts: true, localResourceRoots: [root] };
  webview.html = `<!DOCTYPE html><html lang="en"><head>
    <meta http-equiv="Content-Security-Policy" content="${policy}">
    <link rel="stylesheet" href="${url("media/common.css")}">
    <link rel="stylesheet" href="${url(`media/${name}.css`)}"></head><body>
    ${fs.readFileSync(vscode.Uri.joinPath(root, `media/${name}.html`).fsPath, "utf8")}
    <script type="module" src="${url(`out/webview/${name}/main.js`)}"></script></body></html>`;
}
