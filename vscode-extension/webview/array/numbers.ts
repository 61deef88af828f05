/** Numbers and indices as text. */

import type { Value } from "../ramp.js";

export const indexText = (index: number[]): string => index.map((at) => `[${at}]`).join("");

/** Returns the fewest digits that give the same value of this type. */
export function exactText(value: Value, type: string): string {
  if (typeof value !== "number") return value;
  // JavaScript reads every number as a double, which can't hold all integers of 64 bits.
  if (type.endsWith("int64") && !Number.isSafeInteger(value)) return `≈${value.toPrecision(15)}`;
  if (!type.includes("float") || type === "float64") return String(value);
  for (let digits = 1; digits < 9; digits++) {
    if (Math.fround(Number(value.toPrecision(digits))) === value) return String(Number(value.toPrecision(digits)));
  }
  return String(Number(value.toPrecision(9)));
}

export function shortText(value: Value): string {
  if (typeof value !== "number" || (Number.isInteger(value) && Math.abs(value) < 1e9)) return String(value);
  const isPlain = Math.abs(value) >= 1e-3 && Math.abs(value) < 1e6;
  return isPlain ? String(Number(value.toPrecision(6))) : value.toExponential(3);
}
