import type { BlockBody, GridBody } from "../src/protocol.js";
import type { Coordinates, FromView, ToView } from "../src/viewMessages.js";
import { Cells } from "./cells.js";
import { byLine, byState, byValue } from "./colours.js";

declare function acquireVsCodeApi(): { postMessage(message: FromView): void };

const WARP_SIZE = 32;
const WIDEST_GRID = 48;

const vscode = acquireVsCodeApi();
const element = <T extends HTMLElement = HTMLElement>(id: string) => document.getElementById(id) as T;
const [kernel, mode] = [element<HTMLSelectElement>("kernel"), element<HTMLSelectElement>("mode")];
const expression = element<HTMLInputElement>("expression");
const spell = (coordinates?: Coordinates) => `(${coordinates?.join(",")})`;
const describe = (...parts: (string | undefined)[]) => parts.filter(Boolean).join(": ");

let current: { grid: GridBody; block?: BlockBody; shown?: Coordinates; problem?: string } | undefined;
// An expression that fails here, such as one left from another program, must not blank the picture.
const showsValues = () => mode.value === "value" && !current?.problem;

const blocks = new Cells(element("blocks"), element("grid-legend"), (index) =>
  vscode.postMessage({ focus: { kernel: current?.grid.kernel, block: current?.grid.blocks[index]?.block } }),
);
const threads = new Cells(element("threads"), element("block-legend"), (index) =>
  vscode.postMessage({
    focus: { kernel: current?.grid.kernel, block: current?.shown, thread: current?.block?.threads[index]?.thread },
  }),
);

function drawGrid(grid: GridBody, labels: string[], shown?: Coordinates): void {
  const [x, y, z] = grid.kernels.find(({ id }) => id === grid.kernel)?.gridDim ?? [1, 1, 1];
  // A block takes the colour of its rarest line, so that one stray thread shows.
  const lines = grid.blocks.map((block) => block.lines[0]?.[0]);
  const states = grid.blocks.map((block) =>
    block.lines.some(([line]) => grid.lines[line]?.barrier) ? "barrier" : block.lines.length > 1 ? "divergent" : "active",
  );
  const paint = showsValues() ? byValue(grid.blocks) : mode.value === "state" ? byState(states) : byLine(lines, labels);
  const titles = grid.blocks.map(({ block, value }, i) => describe(`block ${spell(block)}`, labels[lines[i] ?? -1], value));
  const selected = grid.blocks.findIndex(({ block }) => spell(block) === spell(shown));
  const count = grid.blocks.length;
  const sampled = showsValues() ? ", by their first thread" : "";
  element("grid-title").textContent = `Blocks: ${count.toLocaleString()} of ${(x * y * z).toLocaleString()} resident${sampled}`;
  blocks.draw(titles, paint, selected, count === x * y * z && x <= WIDEST_GRID ? x : Math.min(count, WIDEST_GRID));
}

function drawBlock(grid: GridBody, labels: string[], block: BlockBody, shown?: Coordinates): void {
  const all = block.threads;
  const paint =
    showsValues()
      ? byValue(all)
      : mode.value === "state"
        ? byState(all.map(({ state }) => state))
        : byLine(all.map(({ line }) => line), labels);
  const titles = all.map(({ thread, state, line, value }) => describe(`thread ${spell(thread)}`, state, labels[line ?? -1], value));
  element("block-title").textContent = `Block ${spell(shown)}: one warp to a row`;
  threads.draw(titles, paint, all.findIndex(({ thread }) => spell(thread) === spell(grid.focus?.thread)), WARP_SIZE);
}

function draw(): void {
  element("drawing").hidden = !current;
  if (!current) return;
  const { grid, block, shown } = current;
  const labels = grid.lines.map(({ label, barrier }) => (barrier ? `${label}, at a barrier` : label));
  kernel.replaceChildren(...grid.kernels.map(({ id, name }) => new Option(`${id}: ${name}`, String(id), false, id === grid.kernel)));
  drawGrid(grid, labels, shown);
  if (block) drawBlock(grid, labels, block, shown);
}

function askForValues(): void {
  vscode.postMessage({ expression: mode.value === "value" ? expression.value.trim() : "" });
}

window.addEventListener("message", ({ data }: MessageEvent<ToView>) => {
  current = "grid" in data ? data : undefined;
  element("notice").textContent = "grid" in data ? (data.problem ?? "") : data.notice;
  draw();
});
element("controls").addEventListener("submit", (event) => {
  event.preventDefault();
  mode.value = expression.value.trim() ? "value" : "line";
  askForValues();
});
mode.addEventListener("change", askForValues);
kernel.addEventListener("change", () => vscode.postMessage({ focus: { kernel: Number(kernel.value) } }));
askForValues();
