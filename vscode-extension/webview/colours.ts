/** Turns lines, states and values into the theme's colours, with a legend. */

import type { ThreadSummary } from "../src/protocol.js";

export interface Paint {
  colours: string[];
  legend: { colour: string; label: string }[];
}

const chart = (name: string) => `var(--vscode-charts-${name})`;
const PALETTE = ["blue", "yellow", "green", "purple", "red", "foreground"].map(chart);
const NONE = "transparent";
const STATES: Record<string, string> = { active: chart("green"), divergent: chart("yellow"), barrier: chart("blue"), exited: NONE };

export function byLine(lines: (number | undefined)[], labels: string[]): Paint {
  const colour = (line: number) => {
    const strength = 100 / (1 + Math.floor(line / PALETTE.length));
    return `color-mix(in srgb, ${PALETTE[line % PALETTE.length]} ${strength}%, transparent)`;
  };
  const used = [...new Set(lines)].filter((line) => line !== undefined).sort((a, b) => a - b);
  return {
    colours: lines.map((line) => (line === undefined ? NONE : colour(line))),
    legend: used.map((line) => ({ colour: colour(line), label: labels[line] ?? "" })),
  };
}

export function byState(states: string[]): Paint {
  const label = (state: string) => (state === "barrier" ? "waiting at a barrier" : state);
  return {
    colours: states.map((state) => STATES[state] ?? NONE),
    legend: [...new Set(states)].map((state) => ({ colour: STATES[state] ?? NONE, label: label(state) })),
  };
}

export function byValue(cells: Pick<ThreadSummary, "value" | "number">[]): Paint {
  const finite = cells.map(({ number }) => number).filter((number) => typeof number === "number");
  const [low, high] = [Math.min(...finite), Math.max(...finite)];
  const heat = (number: number) =>
    `color-mix(in oklab, ${chart("yellow")} ${(100 * (number - low)) / (high - low || 1)}%, ${chart("blue")})`;
  // NaN and the infinities come as words, because JSON has no such numbers.
  const colours = cells.map(({ number }) => (typeof number === "number" ? heat(number) : number ? chart("red") : NONE));
  const ends = finite.length ? [...new Set([low, high])] : [];
  const legend = ends.map((end) => ({ colour: heat(end), label: cells.find(({ number }) => number === end)?.value ?? "" }));
  if (colours.includes(chart("red"))) legend.push({ colour: chart("red"), label: "NaN or infinite" });
  if (colours.includes(NONE)) legend.push({ colour: NONE, label: "no number" });
  return { colours, legend };
}
