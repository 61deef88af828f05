/** Drives real VS Code (code-server) in Chromium. tests/test_editors.py prepares the workspace and runs this. */

import assert from "node:assert/strict";
import process from "node:process";
import { chromium } from "playwright-core";

const [url, executablePath, screenshots] = process.argv.slice(2);
const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];
const browser = await chromium.launch({ executablePath, args });
const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
page.setDefaultTimeout(90_000);
await page.route((target) => target.hostname !== "127.0.0.1", (route) => route.abort());

/** The list isn't refreshed when a command or file becomes known after it opened, so it is opened again. */
async function quickOpen(text, choice, tries = 20) {
  await page.keyboard.press("F1");
  try {
    await page.locator(".quick-input-widget input").fill(text, { timeout: 4000 });
    await page.locator(".quick-input-list .monaco-list-row", { hasText: choice }).first().click({ timeout: 4000 });
  } catch (error) {
    if (!tries) throw error;
    await page.keyboard.press("Escape");
    await quickOpen(text, choice, tries - 1);
  }
}

const command = (name) => quickOpen(`>${name}`, name);
const shows = (area, text) => page.locator(area).getByText(text).first().waitFor();
const variable = (pattern) => page.locator(".debug-variables .monaco-list-row", { hasText: pattern }).first().waitFor();

async function stop() {
  await command("Debug: Stop");
  await page.locator(".debug-toolbar").waitFor({ state: "hidden" });
}

async function breakAt(file, line) {
  await quickOpen(file, file);
  await page.locator(".tab.active", { hasText: file }).waitFor();
  await page.locator(".monaco-editor .view-lines").first().click();
  await quickOpen(`:${line}`, `${line}`);
  await page.keyboard.press("F9");
  await page.locator(".codicon-debug-breakpoint, .codicon-debug-breakpoint-unverified").first().waitFor();
}

try {
  await page.goto(url);
  await page.getByRole("treeitem", { name: /tour_call/ }).waitFor();
  await command("Debug: Start Debugging");
  if (!process.env.ADAPTER_ON_PATH) await page.getByRole("button", { name: "Install", exact: true }).click();
  await shows(".debug-call-stack", "(0,1,0) (0,0,0) tour");
  await variable(/^i =\s*128/);
  await command("CUDA: Show the GPU");
  const view = page.frameLocator("iframe.webview").frameLocator("#active-frame");
  await view.getByRole("option", { name: /^block \(1,1,0\)/ }).click();
  await shows(".statusbar", "block (1,1,0) thread (0,0,0)");
  await view.getByText("Block (1,1,0): one warp").waitFor();
  await view.getByRole("option", { name: /^thread \(4,2,0\)/ }).click();
  await view.getByRole("option", { name: /^thread \(4,2,0\)/, selected: true }).press("ArrowRight");
  await page.keyboard.press("Enter");
  await shows(".statusbar", "block (1,1,0) thread (5,2,0)");
  await variable(/^i =\s*229/);

  await view.getByLabel("Expression").fill('"<img src=x>"[0] + nope');
  await page.keyboard.press("Enter");
  await view.getByText('No symbol "nope"').waitFor();
  await view.getByLabel("Expression").fill("tile[local]");
  await page.keyboard.press("Enter");
  await view.getByRole("option", { name: /^thread \(5,2,0\).*: 229$/ }).waitFor();
  assert.deepEqual(await view.locator("#block-legend li").allTextContents(), ["192", "255"]);
  await page.screenshot({ path: `${screenshots}/gpu-view.png` });
  await stop();

  await command("View: Show Explorer");
  await page.getByRole("treeitem", { name: /hang_small/ }).click({ button: "right" });
  await page.getByRole("menuitem", { name: "Debug this dump" }).hover();
  await page.keyboard.press("Enter");
  await shows(".statusbar", "block (0,0,0) thread (37,0,0)");
  await command("CUDA: Show the GPU");
  await view.getByLabel("Expression").fill("");
  await view.getByLabel("Colour by").selectOption("state");
  await view.locator("#block-legend").getByText("barrier").waitFor();
  await view.getByRole("option", { name: /^thread \(36,0,0\): barrier/ }).waitFor();
  await page.screenshot({ path: `${screenshots}/hang.png` });
  await stop();

  await breakAt("host.cpp", process.env.HOST_LINE);
  await quickOpen("debug Host", "Host");
  await variable(/^total =\s*285/);
  await stop();

  if (process.env.LONE_FOLDER) {
    await page.goto(url.replace(/folder=.*/, `folder=${process.env.LONE_FOLDER}`));
    await page.getByRole("treeitem", { name: /lone.cu/ }).waitFor();
    await breakAt("lone.cu", 3);
    await page.keyboard.press("F5");
    await variable(/^answer =\s*42/);
    await stop();
  }
} catch (error) {
  await page.screenshot({ path: `${screenshots}/failure.png` });
  throw error;
} finally {
  await browser.close();
}
