/** A field of coloured cells that takes clicks and arrow keys. Text from the program is only ever set as text. */

import type { Paint } from "./colours.js";

export class Cells {
  private columns = 1;

  constructor(
    private readonly field: HTMLElement,
    private readonly legend: HTMLElement,
    choose: (index: number) => void,
  ) {
    const indexOf = (event: Event) => [...field.children].indexOf(event.target as Element);
    field.addEventListener("click", (event) => indexOf(event) >= 0 && choose(indexOf(event)));
    field.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -this.columns, ArrowDown: this.columns }[event.key];
      if (step) (field.children[indexOf(event) + step] as HTMLElement | undefined)?.focus();
      else if (event.key === "Enter" || event.key === " ") choose(indexOf(event));
      else return;
      event.preventDefault();
    });
  }

  draw(labels: string[], paint: Paint, selected: number, columns: number): void {
    const hadFocus = this.field.contains(document.activeElement);
    this.columns = columns;
    this.field.style.setProperty("--columns", String(columns));
    this.field.classList.toggle("dense", labels.length > 256);
    const cells = labels.map((label, index) => {
      const cell = document.createElement("div");
      cell.role = "option";
      cell.title = cell.ariaLabel = label;
      cell.ariaSelected = String(index === selected);
      cell.tabIndex = index === Math.max(selected, 0) ? 0 : -1;
      cell.style.background = paint.colours[index] ?? "";
      return cell;
    });
    this.field.replaceChildren(...cells);
    if (hadFocus) cells[selected]?.focus();
    this.legend.replaceChildren(
      ...paint.legend.map(({ colour, label }) => {
        const [item, swatch] = [document.createElement("li"), document.createElement("span")];
        swatch.style.background = colour;
        item.append(swatch, label);
        return item;
      }),
    );
  }
}
