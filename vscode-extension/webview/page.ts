/** What all views need of their page. Text from the program is only ever set as text. */

import type { FromArrayView, FromGpuView } from "../src/viewMessages.js";

declare function acquireVsCodeApi(): { postMessage(message: unknown): void };

const vscode = acquireVsCodeApi();

/** By how many rows and columns each arrow key moves. */
export const ARROW_STEPS: Record<string, [number, number]> = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

export function post(message: FromGpuView | FromArrayView | "debug"): void {
  vscode.postMessage(message);
}

export function element<T extends HTMLElement = HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

export function create<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, className = "", text = ""): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  made.className = className;
  made.textContent = text;
  return made;
}

export function showNotice(text: string, isProblem = false): void {
  element("notice").textContent = text;
  element("notice").classList.toggle("problem", isProblem);
}

export function setBusy(isBusy: boolean): void {
  document.body.ariaBusy = String(isBusy);
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
