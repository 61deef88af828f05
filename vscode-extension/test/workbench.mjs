/** Opens real VS Code (code-server) in Chromium, for the scenarios beside this file. tests/support/vscode.py runs them. */

import assert from "node:assert/strict";
import process from "node:process";
import { chromium } from "playwright-core";

export const facts = JSON.parse(process.argv[2]);

const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];
const browser = await chromium.launch({ executablePath: facts.chromium, args });
export const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
page.setDefaultTimeout(1000 * Number(process.env.CUDA_DAP_TEST_TIMEOUT ?? 90));
await page.route((target) => target.hostname !== "127.0.0.1", (route) => route.abort());

export async function scenario(steps) {
  try {
    await page.goto(facts.url);
    await page.getByRole("treeitem", { name: ".vscode" }).waitFor();
    await quickOpen(">CUDA: Install", "CUDA: Install", "hover"); // The extension is known only a little later.
    await page.keyboard.press("Escape");
    await steps();
  } catch (error) {
    await screenshot(`failure-${facts.scenario}`);
    await printPages();
    throw error;
  } finally {
    await browser.close();
  }
}

/** CI keeps a test's output but not its screenshots, so a failure also prints what the window and its views held. */
async function printPages() {
  const contents = (body) => {
    const fields = [...body.querySelectorAll("input[id]")].map((field) => `${field.id} = ${field.value}`);
    return [...fields, body.innerText.replace(/\s+/g, " ").slice(0, 2000)].join("\n");
  };
  for (const frame of page.frames()) {
    if (!(await frame.locator(".monaco-workbench, #notice").count().catch(() => 0))) continue;
    globalThis.console.log(`A page held:\n${await frame.locator("body").evaluate(contents)}`);
  }
}

/**
 * VS Code gives the keyboard to the editor at every stop. Playwright's `fill` focuses and types in two steps, so a stop
 * between them would put the text into the source file. This is one step in the page.
 */
async function fill(field, text, options) {
  await field.waitFor(options);
  await field.evaluate((input, value) => {
    input.focus();
    input.value = value;
    input.dispatchEvent(new input.ownerDocument.defaultView.Event("input", { bubbles: true }));
  }, text);
}

/** The list isn't refreshed when a command or file becomes known after it opened, so it is opened again. */
export async function quickOpen(text, choice, action = "click", tries = 20) {
  await page.locator(".part.statusbar").click({ position: { x: 600, y: 5 } }); // A web view would take the key.
  await page.keyboard.press("F1");
  try {
    await fill(page.locator(".quick-input-box input"), text, { timeout: 4000 });
    await listed(choice)[action]({ timeout: 4000 });
  } catch (error) {
    if (!tries) throw error;
    await page.keyboard.press("Escape");
    await quickOpen(text, choice, action, tries - 1);
  }
}

const listed = (choice) => page.locator(".quick-input-list .monaco-list-row", { hasText: choice }).first();
export const pick = (choice) => listed(choice).click();
export const command = (name) => quickOpen(`>${name}`, name);
export const shows = (area, text) => page.locator(area).getByText(text).first().waitFor();
export const variable = (pattern) => page.locator(".debug-variables .monaco-list-row", { hasText: pattern }).first();
export const focusIs = (block, thread) => shows(".statusbar", `block (${block}) thread (${thread})`);

export async function screenshot(name) {
  await page.mouse.move(20, 500);
  await page.waitForTimeout(1500); // Views fade, and menus close.
  await page.screenshot({ path: `${facts.screenshots}/${name}.png` });
}

export async function eventually(find) {
  for (let tries = 0; tries < 600; tries++) {
    const found = await find();
    if (found) return found;
    await page.waitForTimeout(100);
  }
  assert.fail(`This never came true: ${find}`);
}

/** Returns the web view that has an element. */
export function webview(selector) {
  return eventually(async () => {
    const counts = await Promise.all(page.frames().map((frame) => frame.locator(selector).count().catch(() => 0)));
    return page.frames()[counts.findIndex(Boolean)];
  });
}

export async function fromMenu(target, item) {
  await target.click({ button: "right" });
  await page.getByRole("menuitem", { name: item }).hover();
  await page.keyboard.press("Enter");
}

export async function explorerFile(name) {
  if (!(await page.locator(".explorer-folders-view").isVisible())) await command("View: Show Explorer");
  return page.getByRole("treeitem", { name });
}

export const debugDump = async (name) => fromMenu(await explorerFile(`${name}.nvcudmp.xz`), "Debug this dump");

export async function stop() {
  await command("Debug: Stop");
  await page.locator(".debug-toolbar").waitFor({ state: "hidden" });
}

export async function breakAt(file, line) {
  await quickOpen(file, file);
  await page.locator(".tab.active", { hasText: file }).waitFor();
  await page.locator(".monaco-editor .view-lines").first().click();
  await quickOpen(`:${line}`, `${line}`);
  await page.keyboard.press("F9");
  await page.locator(".codicon-debug-breakpoint, .codicon-debug-breakpoint-unverified").first().waitFor();
}

export async function toggleTheme() {
  const wasDark = await page.locator(".monaco-workbench.vs-dark").count();
  await command("Preferences: Toggle between Light/Dark Themes");
  await page.locator(wasDark ? ".monaco-workbench.vs" : ".monaco-workbench.vs-dark").waitFor();
}

/** Fails unless a view needs no scrolling sideways, and these of its elements need none at all. */
export async function assertInSight(view, ...selectors) {
  await eventually(() => view.locator("html").evaluate((html) => html.scrollWidth <= html.clientWidth));
  for (const selector of selectors) {
    const overhang = await view.locator(selector).evaluate((box) => box.getBoundingClientRect().bottom - box.ownerDocument.defaultView.innerHeight);
    assert.ok(overhang <= 0, `${selector} ends ${overhang} px below the view`);
  }
}
