/** Brings back the editor's marker of a fault when the user selects the faulting thread again. */

import { gpuFocus, moveFocus } from "./focus";
import type { StoppedEvent, Stops } from "./stops";

/** VS Code forgets why a thread stopped at each change of focus. A move back makes the adapter say it again. */
export function keepFaultMarker(stops: Stops): void {
  let fault: StoppedEvent | undefined;
  let isMarkerLost = false;
  stops.onDidStop((stop) => {
    isMarkerLost = stop.reason === "goto";
    if (!isMarkerLost) fault = stop.reason === "exception" ? stop : undefined;
  });
  stops.onDidChange(async () => {
    const selection = stops.selection;
    if (!isMarkerLost || !selection?.frameId) return;
    if (selection.session.id !== fault?.session.id || selection.threadId !== fault.threadId) return;
    isMarkerLost = false;
    const focus = await gpuFocus(selection);
    if (focus) await moveFocus(selection, { kernel: focus.kernel, block: focus.block, thread: focus.thread });
  });
}
