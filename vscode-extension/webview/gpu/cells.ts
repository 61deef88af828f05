/** A field of coloured cells with numbered axes, which takes clicks and arrow keys. */

import { ARROW_STEPS, create } from "../page.js";
import { powerOfTwoFrom } from "../steps.js";
import type { Layout } from "./layout.js";
import type { Look } from "./paint.js";

export interface Cell {
  description: string;
  look: Look;
  isCulprit?: boolean;
  /** Moves the focus to the thread that gave the cell its colour. An exited thread has no such action. */
  choose?: () => void;
}

export interface LegendEntry extends Pick<Cell, "look" | "isCulprit" | "choose"> {
  count: string;
}

const [SMALLEST_PIXELS, LARGEST_PIXELS] = [6, 26];

export class Cells {
  private cells: Cell[] = [];
  private boxes: HTMLElement[] = [];
  private places: Layout["places"] = [];
  private selected = -1;

  constructor(
    private readonly field: HTMLElement,
    private readonly legend: HTMLElement,
    private readonly readout: HTMLElement,
  ) {
    const indexOf = (event: Event) => this.boxes.indexOf(event.target as HTMLElement);
    field.addEventListener("click", (event) => this.cells[indexOf(event)]?.choose?.());
    field.addEventListener("keydown", (event) => this.onKey(event, indexOf(event)));
    for (const name of ["mousemove", "focusin"]) field.addEventListener(name, (event) => this.describe(indexOf(event)));
    for (const name of ["mouseleave", "focusout"]) field.addEventListener(name, () => this.describe(this.selected));
  }

  /** `height` is how many pixels the cells should stay within, if they can. */
  draw(cells: Cell[], layout: Layout, selected: number, height: number): void {
    const hadFocus = this.field.contains(document.activeElement);
    [this.cells, this.places, this.selected] = [cells, layout.places, selected];
    const largest = Math.min(Math.max(Math.floor(height / layout.rowLabels.length), SMALLEST_PIXELS), LARGEST_PIXELS);
    this.field.style.setProperty("--columns", String(layout.columns));
    this.field.style.setProperty("--largest", `${largest}px`);
    this.boxes = cells.map((cell, index) => this.box(cell, index));
    const pixels = Math.min(largest, (this.field.clientWidth - 40) / layout.columns);
    this.field.replaceChildren(...axisLabels(layout, Math.max(pixels, 1)), ...this.boxes);
    if (hadFocus) this.boxes[selected]?.focus();
    this.describe(selected);
  }

  drawLegend(entries: LegendEntry[]): void {
    this.legend.replaceChildren(
      ...entries.map((entry) => {
        const [item, button] = [create("li"), create("button")];
        button.append(painted(create("span", "swatch"), entry), `${entry.look.label}: ${entry.count}`);
        button.disabled = !entry.choose;
        button.addEventListener("click", () => entry.choose?.());
        item.append(button);
        return item;
      }),
    );
  }

  private box(cell: Cell, index: number): HTMLElement {
    const [box, [row = 0, column = 0] = []] = [painted(create("div"), cell), this.places[index]];
    box.role = "option";
    box.ariaLabel = cell.description;
    box.ariaSelected = String(index === this.selected);
    box.tabIndex = index === Math.max(this.selected, 0) ? 0 : -1;
    box.style.gridArea = `${row + 2} / ${column + 2}`;
    return box;
  }

  private describe(index: number): void {
    this.readout.textContent = (this.cells[index] ?? this.cells[this.selected])?.description ?? "";
  }

  private onKey(event: KeyboardEvent, index: number): void {
    const [step, place] = [ARROW_STEPS[event.key], this.places[index]];
    if (step && place) {
      const below = this.places.findIndex(([row, column]) => row === place[0] + step[0] && column === place[1]);
      this.boxes[step[1] ? index + step[1] : below]?.focus();
    } else if (event.key === "Enter" || event.key === " ") {
      this.cells[index]?.choose?.();
    } else {
      return;
    }
    event.preventDefault();
  }
}

function painted(box: HTMLElement, { look, isCulprit }: Pick<Cell, "look" | "isCulprit">): HTMLElement {
  if (look.colour) box.style.background = look.colour;
  if (look.pattern) box.classList.add(look.pattern);
  box.classList.toggle("culprit", Boolean(isCulprit));
  return box;
}

/** Numbers as many rows and columns as there is room for, in steps of a power of two. */
function axisLabels({ columns, columnLabel, rowLabels }: Layout, cellPixels: number): HTMLElement[] {
  const stepFor = (pixels: number) => powerOfTwoFrom(pixels / cellPixels);
  const labels: HTMLElement[] = [];
  function add(kind: string, text: string, area: string): void {
    const label = create("span", kind, text);
    label.ariaHidden = "true";
    label.style.gridArea = area;
    labels.push(label);
  }
  for (let column = 0; columnLabel && column < columns; column += stepFor(30)) add("column", columnLabel(column), `1 / ${column + 2}`);
  for (let row = 0; row < rowLabels.length; row += stepFor(11)) add("row", rowLabels[row] ?? "", `${row + 2} / 1`);
  return labels;
}
