/** Asks the extension for an array's data. */

import type { ArrayArguments, ArrayBody } from "../../src/protocol.js";
import type { ArrayQuestion, ToArrayView } from "../../src/viewMessages.js";
import { post, setBusy } from "../page.js";

const waiting = new Map<number, { resolve(answer: unknown): void; reject(error: Error): void }>();
let lastId = 0;

window.addEventListener("message", ({ data }: MessageEvent<ToArrayView>) => {
  if (data.kind !== "answer") return;
  if (data.error === undefined) waiting.get(data.id)?.resolve(data.answer);
  else waiting.get(data.id)?.reject(new Error(data.error));
  waiting.delete(data.id);
  setBusy(waiting.size > 0);
});

function ask(question: ArrayQuestion): Promise<unknown> {
  setBusy(true);
  post({ kind: "question", id: ++lastId, question });
  return new Promise((resolve, reject) => waiting.set(lastId, { resolve, reject }));
}

export const readArray = (array: ArrayArguments) => ask({ kind: "read", array }) as Promise<ArrayBody>;

/** Returns what was saved, in words, or nothing if the user chose no file. */
export const exportArray = (array: ArrayArguments) => ask({ kind: "export", array }) as Promise<string>;

/** Reads `256 x 192`, or `rows, 2 * columns` with the program's variables. No text means the array's own shape. */
export async function parseShape(text: string): Promise<number[] | undefined> {
  if (!text.trim()) return undefined;
  const parts = text.trim().replace(/^[[(](.*,.*)[\])]$/, "$1").split(/\s*[,×]\s*|\s+x\s+|(?<=[1-9]\d*)x(?=\d)/).filter(Boolean);
  return Promise.all(parts.map(async (part) => (/^[1-9]\d*$/.test(part) ? Number(part) : Number(await ask({ kind: "length", expression: part })))));
}

/** Runs one piece of work at a time. Of the wishes for it that come meanwhile, only the last is carried out. */
export function oneAtATime(work: () => Promise<void>): () => Promise<void> {
  let [isRunning, isWanted] = [false, false];
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    try {
      while (isWanted) {
        isWanted = false;
        await work();
      }
    } finally {
      isRunning = false;
    }
  };
}
