/** The GPU view: the finding, the threads of one block, and the resident blocks. */

import type { Finding, KernelSummary } from "../../src/protocol.js";
import type { GpuPicture, ToGpuView } from "../../src/viewMessages.js";
import { element, post, setBusy, showNotice } from "../page.js";
import { rampKey } from "../ramp.js";
import { Cells } from "./cells.js";
import { byCoordinates, byWarp } from "./layout.js";
import { isSame, Maps, type Mode } from "./maps.js";
import { scaleOf } from "./paint.js";

const PIXELS_AROUND_CELLS = 70; // For a map's title, its legend, its axis and its readout.

const select = (id: string) => element<HTMLSelectElement>(id);
const [kernels, mode, arrangement] = [select("kernel"), select("mode"), select("arrangement")];
const expression = element<HTMLInputElement>("expression");
const threads = new Cells(element("threads"), element("block-legend"), element("thread-readout"));
const blocks = new Cells(element("blocks"), element("grid-legend"), element("block-readout"));

let current: GpuPicture | undefined;
let shownExpression = "";
/** True while the user types an expression. A picture that comes meanwhile must leave the text alone. */
let isEditing = false;

function drawFinding(finding?: Finding): void {
  element("finding").hidden = !finding;
  if (!finding) return;
  element("finding").classList.toggle("error", finding.isError);
  element("finding-title").textContent = finding.title;
  element("finding-text").textContent = finding.text;
  element("finding-text").parentElement?.classList.toggle("short", !finding.text);
  const { focus, isError, culprits } = finding;
  element("go").hidden = !focus;
  // Without proof of a thread, only its warp is known.
  element("go").textContent = isError && !culprits.length ? "Go to the warp" : `Go to thread (${focus?.thread})`;
  element("go").onclick = () => post({ kind: "focus", focus: { kernel: focus?.kernel, block: focus?.block, thread: focus?.thread } });
}

function drawControls({ grid }: GpuPicture, { blockDim }: KernelSummary): void {
  kernels.replaceChildren(...grid.kernels.map(({ id, name }) => new Option(`${id}: ${name}`, String(id), false, id === grid.kernel)));
  element("kernels").hidden = grid.kernels.length < 2;
  element("arrangements").hidden = blockDim[1] * blockDim[2] === 1;
  arrangement.options[0]?.replaceChildren(blockDim.slice(0, blockDim[2] > 1 ? 3 : 2).join(" × "));
}

function drawMaps(picture: GpuPicture, kernel: KernelSummary): void {
  const { grid, shown } = picture;
  const hasValues = Boolean(picture.expression) && !picture.problem;
  const by = mode.value === "value" && !hasValues ? "line" : (mode.value as Mode);
  const scale = by === "value" ? scaleOf([...picture.threads, ...grid.blocks]) : undefined;
  element("ramp").replaceChildren(...(scale ? rampKey(scale.ramp, scale.low, scale.high) : []));
  const maps = new Maps(picture, by, scale?.ramp);
  const [threadCells, blockCells] = [maps.threads(), maps.blocks()];
  threads.drawLegend(maps.legendOf(threadCells, "thread"));
  blocks.drawLegend(maps.gridLegend(blockCells));

  const [count, all] = [grid.blocks.length, kernel.gridDim.reduce((a, b) => a * b)];
  element("block-title").textContent = `Block (${shown})`;
  element("grid-title").textContent = `Resident blocks: ${count.toLocaleString("en")}${all > count ? ` of ${all.toLocaleString("en")}` : ""}`;

  const height = window.innerHeight - element("drawing").offsetTop - PIXELS_AROUND_CELLS;
  const widest = element("blocks").clientWidth < 420 || count <= 256 ? 32 : 64;
  const asWarps = element("arrangements").hidden || arrangement.value === "warps";
  const threadLayout = asWarps ? byWarp(threadCells.length) : byCoordinates(picture.threads.map(({ thread }) => thread), 32);
  threads.draw(threadCells, threadLayout, picture.threads.findIndex(({ thread }) => isSame(thread, grid.focus?.thread)), height);
  const blockLayout = byCoordinates(grid.blocks.map(({ block }) => block), widest);
  blocks.draw(blockCells, blockLayout, grid.blocks.findIndex(({ block }) => isSame(block, shown)), height);
}

function draw(): void {
  const kernel = current?.grid.kernels.find(({ id }) => id === current?.grid.kernel);
  drawFinding(current?.grid.finding);
  element("controls").hidden = element("drawing").hidden = !(kernel && current?.shown);
  if (!current?.shown || !kernel) return;
  drawControls(current, kernel);
  drawMaps(current, kernel);
}

function receive(message: ToGpuView): void {
  setBusy(message.kind === "busy");
  if (message.kind === "busy") return;
  current = message.kind === "picture" ? message : undefined;
  if (message.kind === "notice") showNotice(message.text);
  else showNotice(message.shown ? (message.problem ?? "") : "No kernel is running.", Boolean(message.problem));
  if (current && current.expression !== shownExpression) {
    shownExpression = current.expression;
    if (!isEditing) expression.value = shownExpression;
    if (shownExpression || mode.value === "value") mode.value = shownExpression ? "value" : "line";
  }
  draw();
}

window.addEventListener("message", ({ data }: MessageEvent<ToGpuView>) => receive(data));
window.addEventListener("resize", draw);
expression.addEventListener("input", () => (isEditing = true));
expression.addEventListener("blur", () => (isEditing = false));
element("controls").addEventListener("submit", (event) => {
  event.preventDefault();
  isEditing = false;
  if (expression.value.trim()) mode.value = "value";
  post({ kind: "expression", expression: expression.value.trim() });
});
mode.addEventListener("change", () => (mode.value === "value" && !shownExpression ? expression.focus() : draw()));
arrangement.addEventListener("change", draw);
kernels.addEventListener("change", () => post({ kind: "focus", focus: { kernel: Number(kernels.value) } }));
post({ kind: "ready" });
