/** Places blocks and threads in rows and columns, and numbers the axes. */

import type { Coordinates } from "../../src/viewMessages.js";

export interface Layout {
  columns: number;
  /** The row and the column of each cell, from 0. */
  places: [number, number][];
  rowLabels: string[];
  /** Undefined if a column has no meaning of its own. */
  columnLabel?: (column: number) => string;
}

const WARP_SIZE = 32;
const MOST_ROWS = 48;

export function byWarp(count: number): Layout {
  return {
    columns: Math.min(count, WARP_SIZE),
    places: Array.from({ length: count }, (_, rank) => [Math.floor(rank / WARP_SIZE), rank % WARP_SIZE]),
    rowLabels: Array.from({ length: Math.ceil(count / WARP_SIZE) }, (_, warp) => `warp ${warp}`),
    columnLabel: String,
  };
}

/** Puts x across and y down. A row that is longer than `widest` goes on below, and rows without cells are left out. */
export function byCoordinates(cells: Coordinates[], widest: number): Layout {
  const [width = 1, height = 1, depth = 1] = [0, 1, 2].map((axis) => Math.max(...cells.map((cell) => cell[axis] ?? 0)) + 1);
  const [columns, wraps] = [Math.min(width, widest), width > widest];
  const name = (cell: Coordinates) => cell.slice(0, depth > 1 ? 3 : height > 1 ? 2 : 1).join();
  const rows = new Map<string, number>();
  const places = cells.map(([x, y, z]): [number, number] => {
    const plain = depth > 1 ? `y ${y} z ${z}` : height > 1 ? `y ${y}` : "x";
    const label = wraps ? name([x - (x % columns), y, z]) : plain;
    if (!rows.has(label)) rows.set(label, rows.size);
    return [rows.get(label) ?? 0, x % columns];
  });
  if (rows.size <= Math.max(MOST_ROWS, (2 * cells.length) / widest)) {
    return { columns, places, rowLabels: [...rows.keys()], columnLabel: (column) => (wraps ? `+${column}` : String(column)) };
  }
  // These cells are scattered, so they just follow one another, and each row is named by its first.
  return {
    columns: Math.min(cells.length, widest),
    places: cells.map((_, index) => [Math.floor(index / widest), index % widest]),
    rowLabels: cells.filter((_, index) => index % widest === 0).map(name),
  };
}
