import assert from "node:assert/strict";
import * as fs from "node:fs";
import * as vscode from "./workbench.mjs";

const { page, command, shows, variable } = vscode;
const terminal = page.locator(".terminal-wrapper.active .xterm-rows");

async function edit(from, to) {
  const file = `${vscode.facts.project}/lone.cu`;
  fs.writeFileSync(file, fs.readFileSync(file, "utf8").replace(from, to));
  await shows(".view-lines", to);
}

async function typeInTerminal(...keys) {
  await page.locator(".terminal-wrapper.active .xterm-screen").click();
  for (const key of keys) await page.keyboard.press(key);
}

await vscode.scenario(async () => {
  await vscode.breakAt("lone.cu", 6);
  await page.keyboard.press("F5");
  await shows(".notifications-toasts", "Building lone.cu");
  await page.getByRole("button", { name: "Show Problems" }).click();
  await shows(".markers-panel", 'identifier "nope" is undefined');

  await edit("nope", "100");
  await page.locator(".monaco-editor .view-lines").first().click();
  await page.keyboard.press("F5");
  await terminal.getByText("ready 100").waitFor();
  await typeInTerminal("4", "2", "Enter");
  await variable(/^typed =\s*42/).waitFor();
  await command("Debug: Continue");
  await page.locator(".debug-toolbar .codicon-debug-pause").waitFor();
  await typeInTerminal("Control+c");
  await page.locator(".debug-toolbar .codicon-debug-continue").waitFor();
  // The toolbar shows a stop before the editor does, which then takes the keyboard.
  await page.locator(".editor-instance .monaco-editor.focused").waitFor();

  const terminals = () => page.locator(".terminal-tabs-entry", { hasNotText: "nvcc" }).count();
  const before = await terminals();
  await edit("100", "200");
  await command("Debug: Restart");
  await terminal.getByText("ready 200").waitFor();
  assert.ok(before > 0);
  assert.equal(await terminals(), before);
  await vscode.stop();

  const logFile = `${vscode.facts.project}/log`;
  const configurations = [{ name: "Logged", type: "cuda-dap", request: "launch", program: "/bin/true", logFile }];
  fs.writeFileSync(`${vscode.facts.project}/.vscode/launch.json`, JSON.stringify({ configurations }));
  await page.locator(".start-debug-action-item option", { hasText: "Logged" }).waitFor({ state: "attached" });
  await command("CUDA: Debug with checks...");
  await vscode.pick("first NaN");
  await page.locator(".quick-input-widget").getByRole("button", { name: "OK" }).click();
  await vscode.pick("Logged");
  await vscode.eventually(() => fs.existsSync(logFile) && /for NaNs/.test(fs.readFileSync(logFile, "utf8")));
});
