/** Turns the adapter's picture into the cells and legends of the two maps. */

import type { BlockSummary, ThreadSummary } from "../../src/protocol.js";
import type { Coordinates, GpuPicture } from "../../src/viewMessages.js";
import { counted, post } from "../page.js";
import type { Ramp } from "../ramp.js";
import type { Cell, LegendEntry } from "./cells.js";
import { blockStateLook, EXITED, lineLooks, type Look, stateLook, valueLook } from "./paint.js";

export type Mode = "line" | "state" | "value";

export const isSame = (a?: Coordinates, b?: Coordinates): boolean => Boolean(a) && String(a) === String(b);

export class Maps {
  private readonly lines: Look[];

  constructor(
    private readonly picture: GpuPicture,
    private readonly mode: Mode,
    private readonly ramp?: Ramp,
  ) {
    this.lines = lineLooks(picture.grid.lines);
  }

  threads(): Cell[] {
    const { shown, threads } = this.picture;
    const culprits = this.culpritsIn(shown);
    return threads.map((each) => {
      const isCulprit = culprits.some((thread) => isSame(thread, each.thread));
      const where = [each.state, this.picture.grid.lines[each.line ?? -1]?.label, isCulprit && this.culpritLabel].filter(Boolean);
      return {
        description: `thread (${each.thread}): ${where.join(", ")}${this.valueText(each)}`,
        look: this.threadLook(each),
        isCulprit,
        choose: each.state === "exited" ? undefined : this.goingTo(shown, each.thread),
      };
    });
  }

  blocks(): Cell[] {
    return this.picture.grid.blocks.map((each) => {
      const thread = this.mode === "value" ? each.sampled : each.rarest;
      const where = this.mode === "value" ? "" : `: ${this.lines[each.lines[0]?.[0] ?? -1]?.label}`;
      return {
        description: `block (${each.block}), thread (${thread})${where}${this.valueText(each)}`,
        look: this.blockLook(each),
        isCulprit: this.culpritsIn(each.block).length > 0,
        choose: this.goingTo(each.block, thread),
      };
    });
  }

  /** By line, this counts the threads of all blocks, since most lines give no block its colour. */
  gridLegend(blocks: Cell[]): LegendEntry[] {
    if (this.mode !== "line") return this.legendOf(blocks, "block");
    return this.picture.grid.lines.map(({ count, block, thread }, index) => ({
      look: this.lines[index] ?? {},
      count: counted(count, "thread"),
      choose: this.goingTo(block, thread),
    }));
  }

  /** Counts the cells of each label, the rarest first. A click on an entry goes to the first of its cells. */
  legendOf(cells: Cell[], noun: string): LegendEntry[] {
    const byLabel = new Map<string, Cell[]>();
    for (const cell of cells) {
      const label = cell.look.label;
      if (!label) continue;
      if (!byLabel.has(label)) byLabel.set(label, []);
      byLabel.get(label)?.push(cell);
    }
    const entries = [...byLabel.values()]
      .sort((a, b) => a.length - b.length)
      .map((alike): LegendEntry => ({ look: alike[0]?.look ?? {}, count: counted(alike.length, noun), choose: alike[0]?.choose }));
    const culprits = cells.filter(({ isCulprit }) => isCulprit);
    if (!culprits.length) return entries;
    const look = { label: this.culpritLabel };
    return [{ look, isCulprit: true, count: counted(culprits.length, noun), choose: culprits[0]?.choose }, ...entries];
  }

  private threadLook(thread: ThreadSummary): Look {
    if (thread.state === "exited") return EXITED;
    if (this.mode === "value") return valueLook(thread, this.ramp);
    return this.mode === "state" ? stateLook(thread.state) : (this.lines[thread.line ?? -1] ?? {});
  }

  /** A block takes the colour of its rarest line, so that one stray thread shows. */
  private blockLook(block: BlockSummary): Look {
    if (this.mode === "value") return valueLook(block, this.ramp);
    if (this.mode === "state") return blockStateLook(block.lines.map(([line]) => this.picture.grid.lines[line]));
    return this.lines[block.lines[0]?.[0] ?? -1] ?? {};
  }

  /** The write at a data breakpoint may well be a right one. */
  private get culpritLabel(): string {
    return this.picture.grid.finding?.isError ? "at fault" : "wrote it";
  }

  private valueText({ value }: { value?: string }): string {
    return value === undefined ? "" : `; ${this.picture.expression} = ${value}`;
  }

  private culpritsIn(block?: Coordinates): Coordinates[] {
    const { finding, kernel } = this.picture.grid;
    return finding && finding.focus?.kernel === kernel && isSame(finding.focus?.block, block) ? finding.culprits : [];
  }

  private goingTo(block?: Coordinates, thread?: Coordinates): () => void {
    return () => post({ kind: "focus", focus: { kernel: this.picture.grid.kernel, block, thread } });
  }
}
