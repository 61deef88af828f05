import assert from "node:assert/strict";
import * as vscode from "./workbench.mjs";

const { page, command, screenshot, variable } = vscode;
let view;
const says = (selector, text) => view.locator(selector).getByText(text).waitFor();

async function enter(label, text) {
  await view.getByLabel(label, { exact: true }).fill(text);
  await view.getByLabel(label, { exact: true }).press("Enter");
}

/** Counts the pixels of the map that have the colour of NaN. */
function nanPixels(canvas) {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return data.filter((red, at) => at % 4 === 0 && red === 0xff && data[at + 1] === 0x2d).length;
}

/** The view asks for a pointer's shape by moving the caret there, but not once the user has gone on to another field. */
async function theCaretAfterALateAnswer() {
  const caret = () => view.locator("body").evaluate((body) => body.ownerDocument.activeElement.id);
  await enter("Array", "nope");
  await says("#notice", 'No symbol "nope"');
  // This is one step in the page, so the answer is sure to come after the click.
  await view.locator("#controls").evaluate((form) => {
    form.elements.expression.value = "image";
    form.requestSubmit();
    form.elements.other.focus();
  });
  await says("#notice", "Give it a shape");
  assert.equal(await caret(), "other");

  await enter("Array", "nope");
  await says("#notice", 'No symbol "nope"');
  await enter("Array", "image");
  await says("#notice", "Give it a shape");
  assert.equal(await caret(), "shape");
}

async function aLargeImage() {
  await vscode.breakAt("pictures.cpp", vscode.facts.line);
  await command("Debug: Start Debugging");
  await vscode.fromMenu(variable(/^image =/), "View as array");
  view = await vscode.webview("#map");
  await says("#notice", "Give it a shape");
  await theCaretAfterALateAnswer();
  const start = Date.now();
  await enter("Shape", "rows x columns");
  await says("#statistics", "float32, 4096 × 4096. Min -1, max 1");
  await says("#coarseness", /the extreme of \d+ × \d+ elements/);
  globalThis.console.log(`4096 x 4096 took ${Date.now() - start} ms.`);
  assert.ok((await view.locator("#map").evaluate(nanPixels)) > 0, "One NaN among 16 million can be seen.");
  await screenshot("array");
  await view.getByRole("button", { name: "Go to the first NaN" }).click();
  await says("#readout", "[3001][777] = nan");
  await page.keyboard.press("ArrowRight");
  await says("#readout", /^\[3001\]\[778\] = 0\.006\d+$/);
  await page.keyboard.press("0");

  await enter("Minus", "expected");
  await says("#statistics", "32,769 of 16,777,216 elements differ, within [1024..3001][777..2303].");
  await enter("Minus", '<img src="x">');
  await view.locator("#notice.problem").waitFor();
  assert.equal(await view.locator("img").count(), 0);
}

async function slicesAndStops() {
  await view.getByLabel("Shape").fill("");
  await view.getByLabel("Minus", { exact: true }).fill("");
  await enter("Array", "planes");
  await view.getByLabel("Axis 0").fill("2");
  await says("#readout", "[2][0][0] = 40");
  await command("Debug: Step Over");
  await says("#readout", "[2][0][0] = -7");
  await view.getByRole("cell", { name: "57" }).click();
  await says("#readout", "[2][3][2] = 57");
  await enter("Shape", "61");
  await says("#notice", "That shape has 61 elements, and the array 60.");
  await enter("Shape", "60");
  await view.getByRole("button", { name: "Export" }).click();
  await page.locator(".quick-input-widget").getByRole("button", { name: "OK" }).click();
  await says("#notice", "Saved 60 int16");
  await screenshot("array-flat");
  await vscode.stop();
  await says("#notice", "while a cuda-dap session is stopped");
}

async function aWrongTileOnTheGpu() {
  await command("View: Close All Editors");
  await vscode.debugDump("matrices");
  await variable(/^c =/).waitFor();
  await vscode.fromMenu(variable(/^c =/), "View as array");
  await page.locator(".tab", { hasText: /^c$/ }).waitFor();
  view = await vscode.webview("#map");
  await view.getByLabel("Shape").fill("256, 192");
  await enter("Minus", "reference");
  await says("#statistics", "256 of 49,152 elements differ, within [144..159][64..79].");
  await view.getByRole("button", { name: "Go to the first difference" }).click();
  await says("#readout", "[144][64] = -179");
  await page.keyboard.press("0");
  await command("View: Toggle Panel Visibility");
  await screenshot("difference");
  await vscode.toggleTheme();
  await page.setViewportSize({ width: 950, height: 900 });
  await vscode.assertInSight(view);
  await screenshot("difference-narrow");
}

await vscode.scenario(async () => {
  await aLargeImage();
  await slicesAndStops();
  await aWrongTileOnTheGpu();
});
