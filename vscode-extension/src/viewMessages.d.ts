/** The messages between the extension and its views. */

import type { ArrayArguments, ArrayBody, FocusArguments, GpuFocus, GridBody, ThreadSummary } from "./protocol";

export type Coordinates = GpuFocus["block"];

export interface GpuPicture {
  kind: "picture";
  grid: GridBody;
  /** The block whose threads these are. It is absent if no kernel is running. */
  shown?: Coordinates;
  threads: ThreadSummary[];
  expression: string;
  /** Why the expression has no values. */
  problem?: string;
}

export type ToGpuView = GpuPicture | { kind: "busy" } | { kind: "notice"; text: string };

export type FromGpuView =
  | { kind: "ready" }
  | { kind: "expression"; expression: string }
  | { kind: "focus"; focus: FocusArguments };

export type ArrayQuestion = { kind: "read" | "export"; array: ArrayArguments } | { kind: "length"; expression: string };

export type ToArrayView =
  | { kind: "open"; expression: string }
  | { kind: "stop"; isStopped: boolean }
  | { kind: "answer"; id: number; answer?: ArrayBody | number | string; error?: string };

export type FromArrayView =
  | { kind: "ready" }
  | { kind: "title"; title: string }
  | { kind: "question"; id: number; question: ArrayQuestion };
