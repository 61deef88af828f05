/** The adapter's own requests, as in schemas/protocol.schema.json, and the messages to and from the GPU view. */

export type Coordinates = [number, number, number];

export interface Focus {
  threadId: number;
  kernel: number;
  block: Coordinates;
  thread: Coordinates;
}

export interface Grid {
  focus?: Focus;
  kernels: { id: number; name: string; gridDim: Coordinates; blockDim: Coordinates }[];
  kernel?: number;
  lines: { label: string; count: number; barrier: boolean }[];
  blocks: { block: Coordinates; lines: [number, number][]; value?: string }[];
}

export interface Block {
  threads: { thread: Coordinates; state: "active" | "divergent" | "barrier" | "exited"; line?: number; value?: string }[];
}

export type FocusRequest = Partial<Omit<Focus, "threadId">>;

export type ToView = { notice: string } | { grid: Grid; block?: Block; shown?: Coordinates; problem?: string };

export type FromView = { expression: string } | { focus: FocusRequest };
