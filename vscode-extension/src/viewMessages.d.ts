/** The messages between the extension and its GPU view. */

import type { BlockBody, FocusArguments, GpuFocus, GridBody } from "./protocol";

export type Coordinates = GpuFocus["block"];

export type ToView = { notice: string } | { grid: GridBody; block?: BlockBody; shown?: Coordinates; problem?: string };

export type FromView = { expression: string } | { focus: FocusArguments };
