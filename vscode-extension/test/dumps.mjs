import assert from "node:assert/strict";
import * as vscode from "./workbench.mjs";

const { page, focusIs, shows } = vscode;
const marker = page.locator(".exception-widget");

/** In a busy window's first seconds, VS Code knows our commands but not yet our editor, and calls the file binary. */
async function openInOurEditor(name) {
  const warning = page.getByText("The file is not displayed in the text editor").first();
  for (let tries = 0; tries < 20; tries++) {
    await (await vscode.explorerFile(name)).dblclick();
    await warning.or(page.locator("iframe.webview")).first().waitFor();
    if (!(await warning.isVisible())) return;
    await vscode.command("View: Close All Editors");
    await warning.waitFor({ state: "hidden" });
  }
  assert.fail(`${name} never opened in our editor.`);
}

async function withoutLines() {
  await openInOurEditor("tour_trap_noG.nvcudmp.xz");
  await (await vscode.webview("#debug")).getByRole("button", { name: "Debug this dump" }).click();
  await (await vscode.webview("#finding")).locator("#finding-title").getByText(/^Trap in kernel tour/).waitFor();
  await shows(".view-lines", "BPT.TRAP");
  await shows(".debug-variables", "Registers");
  await vscode.screenshot("no-lines");
  await vscode.stop();
}

async function theFaultsMarker() {
  await vscode.debugDump("tour_trap");
  await page.locator(".debug-call-stack").waitFor(); // This is the window's second dump.
  await shows(".monaco-breadcrumbs", "src"); // It was built in a folder of another name.
  await marker.waitFor();
  await vscode.command("CUDA: Show the GPU");
  const view = await vscode.webview("#finding");
  const backByButton = () => view.getByRole("button", { name: "Go to thread (5,0,0)" }).click();
  async function backInCallStack() {
    await page.locator(".debug-call-stack .thread", { hasText: "(0,1,0) (5,0,0)" }).click();
    await page.locator(".debug-call-stack .stack-frame", { hasText: "weigh" }).last().click();
  }
  for (const goBack of [backByButton, backInCallStack]) {
    await view.getByRole("option", { name: /^thread \(9,0,0\)/ }).click();
    await focusIs("0,1,0", "9,0,0");
    await marker.waitFor({ state: "hidden" });
    await goBack();
    await focusIs("0,1,0", "5,0,0");
    await marker.waitFor();
  }
  await vscode.stop();
}

async function twoFilesOfOneName() {
  await vscode.debugDump("hang_small");
  await shows(".quick-input-widget", "old/hang.cu");
  await vscode.pick("new/hang.cu");
  await shows(".monaco-breadcrumbs", "new");
  await shows(".view-lines", "deadline");
}

await vscode.scenario(async () => {
  await withoutLines();
  await theFaultsMarker();
  await twoFilesOfOneName();
});
