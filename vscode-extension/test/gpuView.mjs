import assert from "node:assert/strict";
import * as vscode from "./workbench.mjs";

const { page, command, focusIs, screenshot, variable } = vscode;
let view;
const cell = (name, more) => view.getByRole("option", { name, ...more });

async function heatMap(expression) {
  await view.getByLabel("Expression").fill(expression);
  await view.getByLabel("Expression").press("Enter");
}

/** This is one step in the page, so the picture of the first expression is sure to come after the typing. */
function submitAndTypeOn(field) {
  field.focus();
  field.value = "missing";
  field.form.requestSubmit();
  field.value = "typed on";
  field.dispatchEvent(new field.ownerDocument.defaultView.Event("input"));
}

async function aSmallKernel() {
  await command("Debug: Start Debugging");
  await variable(/^i =\s*128/).waitFor();
  await command("CUDA: Show the GPU");
  view = await vscode.webview("#threads");
  await cell(/^block \(1,1,0\)/).click();
  await focusIs("1,1,0", "0,0,0");
  await view.getByRole("heading", { name: "Block (1,1,0)" }).waitFor();
  assert.deepEqual(await view.locator("#threads .row").allTextContents(), ["y 0", "y 1", "y 2", "y 3"]);
  await cell(/^thread \(4,1,0\)/).click();
  await cell(/^thread \(4,1,0\)/, { selected: true }).press("ArrowRight");
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await focusIs("1,1,0", "5,2,0");
  await variable(/^i =\s*229/).waitFor();

  await heatMap('"<img src=x>"[0] + nope');
  await view.getByText('No symbol "nope"').waitFor();
  await view.getByLabel("Expression").evaluate(submitAndTypeOn);
  await view.getByText('No symbol "missing"').waitFor();
  assert.equal(await view.getByLabel("Expression").inputValue(), "typed on");
  await heatMap("i == 200 ? 0.0 / 0.0 : tile[local]");
  await view.locator("#thread-readout").getByText(/^thread \(5,2,0\).* = 229$/).waitFor();
  // Both maps have one scale, which starts at the value of this thread in the first block.
  assert.deepEqual(await view.locator("#ramp span").allTextContents(), ["37", "", "255"]);
  await screenshot("heat-map");
  await view.getByRole("button", { name: "NaN: 1 thread" }).click();
  await focusIs("1,1,0", "8,0,0");

  await page.locator(".statusbar").getByText("block (1,1,0)").click();
  const box = page.locator(".quick-input-box input");
  await vscode.eventually(async () => (await box.inputValue()) === "1,1,0 8,0,0");
  await box.fill("1,0,0 5,2,0");
  await box.press("Enter");
  await focusIs("1,0,0", "5,2,0");
  await vscode.stop();
  await view.getByText("while a cuda-dap session is stopped").waitFor();
  assert.equal(await view.locator("#drawing").isVisible(), false);
}

async function aFault() {
  await vscode.debugDump("tour_trap");
  await page.locator(".exception-widget").waitFor(); // A stop that came later would close the palette.
  await command("CUDA: Show the GPU");
  await view.locator("#finding-title").getByText(/^Trap at tour.cu:17/).waitFor();
  assert.equal(await view.getByLabel("Expression").inputValue(), "");
  await page.locator(".debug-call-stack .stack-frame", { hasText: /^tour/ }).first().click();
  await vscode.fromMenu(variable(/^i =/), "Show across threads");
  await cell(/^thread \(5,0,0\).*at fault; i = 133$/).waitFor();
  await screenshot("fault");
  await vscode.stop();
}

async function aHang() {
  await vscode.debugDump("hang");
  await focusIs("0,0,0", "37,0,0");
  await command("CUDA: Show the GPU");
  await view.locator("#finding-title").getByText("Thread 37 of every block is still at hang.cu:16").waitFor();
  await vscode.assertInSight(view, "#finding", "#threads", "#blocks");
  await screenshot("hang");
  await view.locator("#block-legend").getByRole("button", { name: "hang.cu:18, waiting" }).click();
  await focusIs("0,0,0", "0,0,0");
  await cell(/^block \(1,0,0\)/).click();
  await focusIs("1,0,0", "37,0,0");
  await view.getByRole("button", { name: "Go to thread (37,0,0)" }).click();
  await focusIs("0,0,0", "37,0,0");

  await page.locator(".debug-call-stack .stack-frame", { hasText: /^hang/ }).first().click();
  await variable(/^deadline =/).waitFor();
  await heatMap("deadline");
  await cell(/^block \(1,0,0\), thread \(37,0,0\); deadline = \d+$/).waitFor();
  await view.locator("#block-legend").getByText(/^no number: \d+ threads$/).waitFor();

  await view.getByLabel("Colour by").selectOption("state");
  await command("View: Move Panel Right");
  await vscode.toggleTheme();
  await cell(/^thread \(31,0,0\): barrier/).waitFor();
  await vscode.assertInSight(view, "#finding", "#threads", "#blocks");
  assert.ok((await view.locator("body").boundingBox()).width < 400);
  await screenshot("hang-narrow");
}

await vscode.scenario(async () => {
  await aSmallKernel();
  await aFault();
  await aHang();
});
