/** The part of an array's last two axes that is in sight, and the element under the cursor. */

import { powerOfTwoFrom } from "../steps.js";

export interface AxisWindow {
  start: number;
  count: number;
  step: number;
}

export class Axis {
  start = 0;
  count: number;
  cursor = 0;

  constructor(readonly length: number) {
    this.count = length;
  }

  /** Shows `count` indices, and keeps `fixed` where it is on the screen. */
  resize(count: number, fixed: number): void {
    const share = (fixed - this.start) / this.count;
    this.count = Math.min(Math.max(Math.round(count), 1), this.length);
    this.scrollTo(fixed - share * this.count);
  }

  scrollTo(start: number): void {
    this.start = Math.min(Math.max(Math.round(start), 0), this.length - this.count);
  }

  moveCursor(index: number): void {
    this.cursor = Math.min(Math.max(Math.floor(index), 0), this.length - 1);
    if (this.cursor < this.start || this.cursor >= this.start + this.count) this.scrollTo(this.cursor - this.count / 2);
  }

  /** The window of at most about `cells` values that covers what is in sight. Its cells don't shift in a scroll. */
  window(cells: number): AxisWindow {
    const step = powerOfTwoFrom(this.count / cells);
    const start = this.start - (this.start % step);
    return { start, step, count: Math.ceil((this.start + this.count - start) / step) };
  }
}

const FEWEST_IN_SIGHT = 8;

export class Viewport {
  readonly rows: Axis;
  readonly columns: Axis;
  /** The index on each axis before the last two. */
  slice: number[];

  constructor(readonly shape: number[]) {
    this.rows = new Axis(shape.at(-2) ?? 1);
    this.columns = new Axis(shape.at(-1) ?? 1);
    this.slice = shape.slice(0, -2).map(() => 0);
  }

  /** Returns a number for each of the array's axes. An array with one axis has no rows. */
  perAxis(outer: number[], row: number, column: number): number[] {
    return [...outer, row, column].slice(-this.shape.length);
  }

  /** The longer axis shrinks first, so that a thin array doesn't become thinner. */
  zoom(factor: number, row = this.rows.cursor + 0.5, column = this.columns.cursor + 0.5): void {
    const count = Math.max(Math.max(this.rows.count, this.columns.count) / factor, FEWEST_IN_SIGHT);
    this.rows.resize(count, row);
    this.columns.resize(count, column);
  }

  /** Puts the cursor on an element, and zooms in until single elements can be seen. */
  goTo(index: number[], mostInSight: number): void {
    this.slice = index.slice(0, -2);
    for (const [axis, at = 0] of [[this.rows, index.at(-2)], [this.columns, index.at(-1)]] as const) {
      axis.count = Math.min(axis.count, mostInSight);
      axis.scrollTo(at - axis.count / 2);
      axis.moveCursor(at);
    }
  }
}
