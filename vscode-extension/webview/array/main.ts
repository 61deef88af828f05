/** The array view: a heat map and a table of one array, or of the difference of two. */

import type { ArrayArguments } from "../../src/protocol.js";
import type { ToArrayView } from "../../src/viewMessages.js";
import { create, element, post, showNotice } from "../page.js";
import type { Ramp } from "../ramp.js";
import { HeatMap } from "./heatMap.js";
import { exportArray, oneAtATime, parseShape, readArray } from "./questions.js";
import { drawSummary, rampOf } from "./summary.js";
import { drawTable, tableWindow } from "./table.js";
import { Viewport } from "./viewport.js";

/** The array in sight. Each stop makes a new one, so an answer about an earlier one can be told and dropped. */
interface Shown {
  source: Pick<ArrayArguments, "expression" | "shape">;
  viewport: Viewport;
  ramp: Ramp;
  drawnWindow?: string;
}

const IN_SIGHT_AFTER_A_JUMP = 64;

const input = (id: string) => element<HTMLInputElement>(id);
const [expression, shape, other] = [input("expression"), input("shape"), input("other")];
const heatMap = new HeatMap(element<HTMLCanvasElement>("map"), moved);

let shown: Shown | undefined;
let loads = 0;
/** True from a click or a key in a field until Enter. An answer that comes meanwhile must leave the caret alone. */
let isEditing = false;

function hide(notice: string, isProblem = false): void {
  shown = undefined;
  element("drawing").hidden = true;
  heatMap.clear();
  showNotice(notice, isProblem);
}

async function load(): Promise<void> {
  const [turn, name, subtracted] = [++loads, expression.value.trim(), other.value.trim()];
  shown = undefined;
  if (!name) return hide("Name an array, as in a watch.");
  post({ kind: "title", title: subtracted ? `${name} − ${subtracted}` : name });
  try {
    const source = { expression: subtracted ? `$diff(${name}, ${subtracted})` : name, shape: await parseShape(shape.value) };
    const array = await readArray({ ...source, statistics: true });
    if (turn !== loads) return;
    if (array.shape.includes(0)) return hide("The array has no elements.");
    // The user's zoom and cursor stay from stop to stop.
    if (String(heatMap.viewport?.shape) !== String(array.shape)) heatMap.viewport = undefined;
    heatMap.viewport ??= new Viewport(array.shape);
    shown = { source, viewport: heatMap.viewport, ramp: rampOf(array) };
    shape.placeholder = array.shape.join(" × ");
    element("drawing").hidden = false;
    showNotice("");
    drawSummary(array, shown.ramp, goTo);
    drawSlices(shown.viewport);
    moved();
  } catch (error) {
    if (turn === loads) explain(error as Error);
  }
}

function explain({ message }: Error): void {
  shape.placeholder = "256 × 192, or rows, columns";
  const pointer = /^`.*` is a pointer, which has no length\./.exec(message);
  if (!pointer) return hide(message, true);
  hide(`${pointer[0]} Give it a shape, with numbers or the program's variables, and press Enter.`);
  if (document.hasFocus() && !isEditing) shape.focus();
}

function drawSlices(viewport: Viewport): void {
  const labels = viewport.slice.map((index, axis) => {
    const [label, field, last] = [create("label", "", `Axis ${axis}`), create("input"), (viewport.shape[axis] ?? 1) - 1];
    Object.assign(field, { type: "number", min: 0, max: last, value: index });
    field.addEventListener("input", () => {
      if (!field.value || !field.checkValidity()) return;
      viewport.slice[axis] = field.valueAsNumber;
      moved();
    });
    label.append(field, `of 0..${last}`);
    return label;
  });
  element("slices").replaceChildren(...labels);
}

function goTo(index: number[]): void {
  if (!shown) return;
  shown.viewport.goTo(index, IN_SIGHT_AFTER_A_JUMP);
  drawSlices(shown.viewport);
  element("map").focus();
  moved();
}

function moveCursor(row: number, column: number): void {
  shown?.viewport.rows.moveCursor(row);
  shown?.viewport.columns.moveCursor(column);
  element("map").focus();
  moved();
}

function moved(): void {
  heatMap.draw();
  void readWhatIsInSight();
}

const readWhatIsInSight = oneAtATime(async () => {
  const asked = shown;
  if (!asked) return;
  try {
    await readTable(asked);
    await readMap(asked);
  } catch (error) {
    if (asked === shown) explain(error as Error);
  }
});

async function readTable(asked: Shown): Promise<void> {
  const slice = String(asked.viewport.slice);
  const window = await readArray({ ...asked.source, ...tableWindow(asked.viewport), statistics: false });
  if (asked === shown && slice === String(asked.viewport.slice)) drawTable(window, asked.viewport, asked.ramp, moveCursor);
}

async function readMap(asked: Shown): Promise<void> {
  const { viewport } = asked;
  const [rows, columns] = heatMap.windowOf(viewport);
  const ones = viewport.slice.map(() => 1);
  const wanted = {
    start: viewport.perAxis(viewport.slice, rows.start, columns.start),
    count: viewport.perAxis(ones, rows.count, columns.count),
    step: viewport.perAxis(ones, rows.step, columns.step),
  };
  if (asked !== shown || asked.drawnWindow === JSON.stringify(wanted)) return;
  const window = await readArray({ ...asked.source, ...wanted, extremes: true, statistics: false });
  if (asked !== shown) return;
  asked.drawnWindow = JSON.stringify(wanted);
  heatMap.show(window, asked.ramp);
  const cell = viewport.perAxis([], rows.step, columns.step).join(" × ");
  element("coarseness").textContent = rows.step * columns.step > 1 ? `Each cell of the map shows the extreme of ${cell} elements.` : "";
}

window.addEventListener("message", ({ data }: MessageEvent<ToArrayView>) => {
  if (data.kind === "open") {
    expression.value = data.expression;
    element("controls").hidden = false;
  }
  if (data.kind !== "stop") return;
  if (data.isStopped) return void load();
  loads++;
  hide("The array is drawn here while a cuda-dap session is stopped.");
});
window.addEventListener("resize", moved);
element("controls").addEventListener("focusin", () => (isEditing = true));
element("controls").addEventListener("input", () => (isEditing = true));
element("controls").addEventListener("submit", (event) => {
  event.preventDefault();
  isEditing = false;
  void load();
});
for (const [id, factor] of Object.entries({ "zoom-in": 2, "zoom-out": 0.5, fit: 0 })) {
  element(id).addEventListener("click", () => heatMap.zoom(factor));
}
element("export").addEventListener("click", () => {
  if (shown) exportArray(shown.source).then(showNotice, (error: Error) => showNotice(error.message, true));
});
post({ kind: "ready" });
