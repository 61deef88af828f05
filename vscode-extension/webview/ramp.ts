/** The colours of heat maps. Lightness changes at a steady rate in OKLCH, so equal steps of value look equal. */

import { create } from "./page.js";

/** NaN and the infinities come as words, because JSON has no such numbers. */
export type Value = number | "nan" | "inf" | "-inf";

export const NAN_COLOUR = "#ff2d55";
export const INFINITY_COLOUR = "#ffa6f6";

export interface Ramp {
  /** The colour of a finite number. */
  colourOf(number: number): string;
  low: number;
  high: number;
}

/** From dark violet through teal to light yellow. */
export function evenRamp(low: number, high: number): Ramp {
  function colourOf(number: number): string {
    // Halves keep the difference of two huge doubles finite.
    const share = high > low ? Math.min(Math.max((number / 2 - low / 2) / (high / 2 - low / 2), 0), 1) : 0.5;
    return `oklch(${0.34 + 0.58 * share} ${0.095 + 0.26 * (share - 0.45) ** 2} ${295 - 190 * share})`;
  }
  return { colourOf, low, high };
}

/** Grey for zero, blue below it and orange above. The least difference already has a colour that can be seen. */
export function differenceRamp(largest: number): Ramp {
  function colourOf(number: number): string {
    // The theme's background shines through, so the same colours suit light and dark.
    if (number === 0) return "oklch(0.6 0 0 / 0.12)";
    return `oklch(0.68 0.16 ${number < 0 ? 250 : 55} / ${0.4 + 0.6 * Math.min(Math.abs(number) / largest, 1)})`;
  }
  return { colourOf, low: -largest, high: largest };
}

export function colourOf(ramp: Ramp, value: Value): string {
  if (typeof value === "number") return ramp.colourOf(value);
  return value === "nan" ? NAN_COLOUR : INFINITY_COLOUR;
}

/** Returns the ramp as a bar between its ends. */
export function rampKey(ramp: Ramp, lowText: string, highText: string): HTMLElement[] {
  const bar = create("span", ramp.low < ramp.high ? "gradient" : "swatch");
  const stops = Array.from({ length: 33 }, (_, step) => ramp.colourOf(ramp.low * (1 - step / 32) + (ramp.high * step) / 32));
  bar.style.background = `linear-gradient(to right, ${stops})`;
  return ramp.low < ramp.high ? [create("span", "", lowText), bar, create("span", "", highText)] : [bar, create("span", "", highText)];
}

export function swatch(colour: string): HTMLElement {
  const made = create("span", "swatch");
  made.style.background = colour;
  return made;
}
