/** Decides how each cell looks, by its line, its state or its value. */

import type { LineSummary, ThreadSummary } from "../../src/protocol.js";
import { colourOf, evenRamp, type Ramp } from "../ramp.js";

/** A cell's colour or pattern. Cells with the same label share an entry of the legend. */
export interface Look {
  label?: string;
  colour?: string;
  pattern?: "blank" | "exited";
}

type Valued = Pick<ThreadSummary, "value" | "number">;

export const EXITED: Look = { label: "exited", pattern: "exited" };

// Lines come with the smallest group first, which is often the bug. It gets the brightest colour.
const RUNNING = ["#f5a524", "#3fb950", "#c678dd", "#2ec4b6", "#f778ba", "#b5bd2f"];
const WAITING = ["#3b78b8", "#7a86a8", "#5b5bd6"];
const STATES: Record<ThreadSummary["state"], Look> = {
  active: { label: "active", colour: RUNNING[1] },
  divergent: { label: "divergent", colour: RUNNING[0] },
  barrier: { label: "at a barrier", colour: WAITING[0] },
  exited: EXITED,
};

export function lineLooks(lines: LineSummary[]): Look[] {
  const [running, waiting] = [[...RUNNING], [...WAITING]];
  return lines.map(({ label, barrier }, index) => ({
    label: barrier ? `${label}, waiting` : label,
    colour: (barrier ? waiting : running).shift() ?? `oklch(${0.55 + 0.1 * (index % 3)} 0.11 ${index * 137.5})`,
  }));
}

export function stateLook(state: ThreadSummary["state"]): Look {
  return STATES[state];
}

export function blockStateLook(lines: (LineSummary | undefined)[]): Look {
  const waiting = lines.filter((line) => line?.barrier).length;
  if (waiting === 0) return { ...STATES.active, label: "no thread at a barrier" };
  if (waiting < lines.length) return { ...STATES.divergent, label: "some threads at a barrier" };
  return { ...STATES.barrier, label: "all threads at a barrier" };
}

/** One scale for all cells, with its ends as the debugger prints them. It is undefined if no value is finite. */
export function scaleOf(cells: Valued[]): { ramp: Ramp; low: string; high: string } | undefined {
  const finite = cells.flatMap(({ number, value = "" }) => (typeof number === "number" ? [{ number, value }] : []));
  finite.sort((a, b) => a.number - b.number);
  const [low, high] = [finite[0], finite.at(-1)];
  return low && high && { ramp: evenRamp(low.number, high.number), low: low.value, high: high.value };
}

export function valueLook({ number }: Valued, ramp = evenRamp(0, 0)): Look {
  if (number === undefined) return { label: "no number", pattern: "blank" };
  const label = typeof number === "number" ? undefined : number === "nan" ? "NaN" : "infinite";
  return { label, colour: colourOf(ramp, number) };
}
