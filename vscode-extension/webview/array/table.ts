/** The values around the cursor, as a table. */

import type { ArrayArguments, ArrayBody } from "../../src/protocol.js";
import { create, element } from "../page.js";
import { colourOf, type Ramp } from "../ramp.js";
import { exactText, indexText, shortText } from "./numbers.js";
import type { Axis, Viewport } from "./viewport.js";

const ROWS = 5;
const [HEADING_PIXELS, COLUMN_PIXELS] = [72, 84];

function columnCount(): number {
  return Math.max(Math.floor((element("table").clientWidth - HEADING_PIXELS) / COLUMN_PIXELS), 2);
}

/** An array with one axis goes on from row to row. */
export function tableWindow(viewport: Viewport): Pick<ArrayArguments, "start" | "count"> {
  const around = ({ cursor, length }: Axis, count: number) => Math.max(Math.min(cursor - (count >> 1), length - count), 0);
  const { rows, columns, slice, shape } = viewport;
  const count = shape.length > 1 ? columnCount() : ROWS * columnCount();
  return {
    start: viewport.perAxis(slice, around(rows, ROWS), around(columns, count)),
    count: viewport.perAxis(slice.map(() => 1), ROWS, count),
  };
}

export function drawTable(window: ArrayBody, viewport: Viewport, ramp: Ramp, choose: (row: number, column: number) => void): void {
  const isFlat = window.shape.length === 1;
  const [top, first] = [window.start.at(-2) ?? 0, window.start.at(-1) ?? 0];
  const [width, size] = [isFlat ? columnCount() : (window.count.at(-1) ?? 1), window.count.reduce((a, b) => a * b)];
  const rows = [create("tr")];
  const headings = Array.from({ length: width }, (_, column) => (isFlat ? `+${column}` : String(first + column)));
  rows[0]?.append(...["", ...headings].map((text) => create("th", "", text)));
  let readout = "";
  for (let index = 0; index < size; index++) {
    const [row, column] = isFlat ? [0, first + index] : [top + Math.floor(index / width), first + (index % width)];
    if (index % width === 0) {
      rows.push(create("tr"));
      rows.at(-1)?.append(create("th", "", String(isFlat ? column : row)));
    }
    const value = window.values[index];
    const cell = create("td", "", value === undefined ? "?" : shortText(value));
    const text = value === undefined ? "was not read" : `= ${exactText(value, window.type)}`;
    cell.title = `${indexText(viewport.perAxis(viewport.slice, row, column))} ${text}`;
    if (value !== undefined) cell.style.background = `color-mix(in srgb, ${colourOf(ramp, value)} 35%, transparent)`;
    if (row === viewport.rows.cursor && column === viewport.columns.cursor) [cell.ariaSelected, readout] = ["true", cell.title];
    cell.addEventListener("click", () => choose(row, column));
    rows.at(-1)?.append(cell);
  }
  element("table").replaceChildren(...rows);
  element("readout").textContent = readout;
}
