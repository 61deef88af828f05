/** Draws a window of an array on a canvas, and turns the mouse and the keyboard into moves of the viewport. */

import type { ArrayBody } from "../../src/protocol.js";
import { ARROW_STEPS } from "../page.js";
import { colourOf, type Ramp } from "../ramp.js";
import { powerOfTwoFrom } from "../steps.js";
import type { Axis, AxisWindow, Viewport } from "./viewport.js";

const TOP_MARGIN = 16;
const MOST_CELLS_ACROSS = 256;
const SMALLEST_ODD_PIXELS = 6;
const THINNEST_PIXELS = 64;
const KEY_ZOOMS: Record<string, number> = { "+": 2, "=": 2, "-": 0.5, "0": 0 };

/** A cell of the picture that is NaN or infinite. */
interface OddCell {
  row: number;
  column: number;
  colour: string;
}

export class HeatMap {
  viewport?: Viewport;
  private picture?: { window: ArrayBody; image: HTMLCanvasElement; odd: OddCell[] };

  constructor(
    private readonly canvas: HTMLCanvasElement,
    private readonly onMove: () => void,
  ) {
    canvas.addEventListener("keydown", (event) => this.onKey(event));
    canvas.addEventListener("pointerdown", (event) => this.onPress(event));
    canvas.addEventListener("dblclick", (event) => this.zoom(4, event));
    canvas.addEventListener("wheel", (event) => this.zoom(event.deltaY < 0 ? 1.25 : 0.8, event), { passive: false });
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  /** Zooms around the mouse, or else the cursor. A factor of 0 shows all. */
  zoom(factor: number, mouse?: MouseEvent): void {
    mouse?.preventDefault();
    if (mouse) this.viewport?.zoom(factor, ...this.indexAt(mouse));
    else this.viewport?.zoom(factor);
    this.onMove();
  }

  /** The rows and columns to read for what is in sight. Each cell gets at least a pixel, or it could be lost. */
  windowOf(viewport: Viewport): [AxisWindow, AxisWindow] {
    const { width, height } = this.cellSize(viewport);
    const along = (axis: Axis, pixels: number) => axis.window(Math.max(Math.min(axis.count * pixels, MOST_CELLS_ACROSS), 1));
    return [along(viewport.rows, height), along(viewport.columns, width)];
  }

  show(window: ArrayBody, ramp: Ramp): void {
    const image = document.createElement("canvas");
    [image.width, image.height] = [Math.max(window.count.at(-1) ?? 1, 1), Math.max(window.count.at(-2) ?? 1, 1)];
    const context = image.getContext("2d") as CanvasRenderingContext2D;
    const odd: OddCell[] = [];
    window.values.forEach((value, index) => {
      const [row, column] = [Math.floor(index / image.width), index % image.width];
      if (value !== window.values[index - 1]) context.fillStyle = colourOf(ramp, value);
      context.fillRect(column, row, 1, 1);
      if (typeof value !== "number") odd.push({ row, column, colour: colourOf(ramp, value) });
    });
    this.picture = { window, image, odd };
    this.draw();
  }

  clear(): void {
    this.picture = undefined;
    this.draw();
  }

  /** The last picture is drawn where it lies in the viewport, so a zoom is seen before its new values arrive. */
  draw(): void {
    const { canvas, viewport, picture } = this;
    [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, canvas.clientHeight * devicePixelRatio];
    if (!viewport) return;
    const context = canvas.getContext("2d") as CanvasRenderingContext2D;
    const { left, width, height } = this.cellSize(viewport);
    const { rows, columns } = viewport;
    const [x, y] = [(column: number) => left + (column - columns.start) * width, (row: number) => TOP_MARGIN + (row - rows.start) * height];
    const style = getComputedStyle(canvas);
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `10px ${style.fontFamily}`;
    context.fillStyle = style.getPropertyValue("--vscode-descriptionForeground");
    const indent = (cellPixels: number) => Math.max(cellPixels / 2 - 5, 0); // In a large cell, a number is near the middle.
    for (const column of ticks(columns, width, 8 * String(columns.length).length + 12)) {
      context.fillText(String(column), x(column) + indent(width), TOP_MARGIN - 4);
    }
    [context.textAlign, context.textBaseline] = ["right", "top"];
    for (const row of viewport.shape.length > 1 ? ticks(rows, height, 24) : []) {
      context.fillText(String(row), left - 4, y(row) + indent(height));
    }

    context.beginPath();
    context.rect(left, TOP_MARGIN, columns.count * width, rows.count * height);
    context.clip();
    if (picture) {
      const { start, step } = picture.window;
      const [first, top] = [x(start.at(-1) ?? 0), y(start.at(-2) ?? 0)];
      const [across, down] = [(step.at(-1) ?? 1) * width, (step.at(-2) ?? 1) * height];
      context.imageSmoothingEnabled = false;
      context.drawImage(picture.image, first, top, picture.image.width * across, picture.image.height * down);
      // A few small NaNs are drawn larger than they are, so that the eye finds them.
      const margin = Math.max(SMALLEST_ODD_PIXELS - Math.min(across, down), 0) / 2;
      for (const { row, column, colour } of picture.odd.length < 100 ? picture.odd : []) {
        context.fillStyle = colour;
        context.fillRect(first + column * across - margin, top + row * down - margin, across + 2 * margin, down + 2 * margin);
      }
    }
    const grow = Math.max(9 - Math.min(width, height), 0) / 2;
    for (const [colour, lineWidth] of [["black", 3], ["white", 1]] as const) {
      [context.strokeStyle, context.lineWidth] = [colour, lineWidth];
      context.strokeRect(x(columns.cursor) - grow, y(rows.cursor) - grow, width + 2 * grow, height + 2 * grow);
    }
  }

  /** Elements are square, unless the picture would then be too thin to see. */
  private cellSize({ rows, columns, shape }: Viewport): { left: number; width: number; height: number } {
    const left = shape.length > 1 ? 7 * String(rows.length).length + 6 : 0;
    const [across, down] = [this.canvas.clientWidth - left, this.canvas.clientHeight - TOP_MARGIN];
    const side = Math.min(across / columns.count, down / rows.count);
    return { left, width: Math.max(side, THINNEST_PIXELS / columns.count), height: Math.max(side, THINNEST_PIXELS / rows.count) };
  }

  /** Returns the row and the column under the mouse, with fractions. */
  private indexAt({ offsetX, offsetY }: MouseEvent): [number, number] {
    if (!this.viewport) return [0, 0];
    const { left, width, height } = this.cellSize(this.viewport);
    const inSight = (axis: Axis, distance: number) => axis.start + Math.min(Math.max(distance, 0), axis.count - 0.5);
    return [inSight(this.viewport.rows, (offsetY - TOP_MARGIN) / height), inSight(this.viewport.columns, (offsetX - left) / width)];
  }

  /** A press moves the cursor, and a drag moves the picture. */
  private onPress(press: PointerEvent): void {
    if (!this.viewport) return;
    const { rows, columns } = this.viewport;
    const { width, height } = this.cellSize(this.viewport);
    const [row, column] = this.indexAt(press);
    const [top, first] = [rows.start, columns.start];
    rows.moveCursor(row);
    columns.moveCursor(column);
    this.onMove();
    this.canvas.setPointerCapture(press.pointerId);
    this.canvas.onpointermove = ({ offsetX, offsetY }) => {
      rows.scrollTo(top + (press.offsetY - offsetY) / height);
      columns.scrollTo(first + (press.offsetX - offsetX) / width);
      this.onMove();
    };
    this.canvas.onlostpointercapture = () => (this.canvas.onpointermove = null);
  }

  private onKey(event: KeyboardEvent): void {
    const [step, factor] = [ARROW_STEPS[event.key], KEY_ZOOMS[event.key]];
    if (!this.viewport || event.ctrlKey || event.metaKey || (!step && factor === undefined)) return;
    event.preventDefault();
    if (!step) return this.zoom(factor ?? 1);
    for (const [axis, direction] of [[this.viewport.rows, step[0]], [this.viewport.columns, step[1]]] as const) {
      axis.moveCursor(axis.cursor + direction * (event.shiftKey ? Math.ceil(axis.count / 8) : 1));
    }
    this.onMove();
  }
}

/** Returns the indices to number: multiples of a power of two that are at least `spacing` pixels apart. */
function ticks({ start, count }: Axis, cellPixels: number, spacing: number): number[] {
  const step = powerOfTwoFrom(spacing / cellPixels);
  const first = Math.ceil(start / step) * step;
  return Array.from({ length: Math.ceil((start + count - first) / step) || 0 }, (_, index) => first + index * step);
}
