/** Knows which of our sessions are stopped, and what the user has selected. */

import * as vscode from "vscode";

export interface Selection {
  session: vscode.DebugSession;
  threadId: number;
  /** Absent until VS Code selects a frame, which it never does if none has a source. */
  frameId?: number;
}

export interface StoppedEvent {
  session: vscode.DebugSession;
  threadId: number;
  reason: string;
}

interface AdapterMessage {
  event?: string;
  command?: string;
  success?: boolean;
  body?: { threadId: number; reason: string };
}

const RESUMING_REQUESTS = ["continue", "next", "stepIn", "stepOut"];
const CHANGING_REQUESTS = ["setVariable", "setExpression", "writeMemory"];
// A step or a change of focus soon ends in a selected frame. Waiting for it spares the views a flicker.
const MILLISECONDS_WITHOUT_FRAME = 700;
const MILLISECONDS_WITH_FRAME = 30;

export class Stops implements vscode.Disposable {
  private readonly stoppedThreads = new Map<string, number>();
  private readonly changed = new vscode.EventEmitter<void>();
  private readonly stopped = new vscode.EventEmitter<StoppedEvent>();
  private outdatedItem: unknown;
  private timer?: NodeJS.Timeout;

  readonly onDidChange = this.changed.event;
  readonly onDidStop = this.stopped.event;

  private readonly listeners = vscode.Disposable.from(
    vscode.debug.registerDebugAdapterTrackerFactory("cuda-dap", {
      createDebugAdapterTracker: (session) => ({ onDidSendMessage: (message) => this.follow(session, message) }),
    }),
    vscode.debug.onDidChangeActiveStackItem(() => this.announceSoon()),
    vscode.debug.onDidTerminateDebugSession((session) => {
      this.stoppedThreads.delete(session.id);
      this.changed.fire();
    }),
  );

  /** What the user looks at, if it is ours and stopped. */
  get selection(): Selection | undefined {
    const item = vscode.debug.activeStackItem;
    const session = item?.session ?? vscode.debug.activeDebugSession;
    const threadId = session && this.stoppedThreads.get(session.id);
    if (!session || threadId === undefined) return undefined;
    if (!item || item === this.outdatedItem) return { session, threadId };
    return { session, threadId: item.threadId, frameId: item instanceof vscode.DebugStackFrame ? item.frameId : undefined };
  }

  private follow(session: vscode.DebugSession, { event, command, success, body }: AdapterMessage): void {
    if (event === "stopped" && body) {
      this.stoppedThreads.set(session.id, body.threadId);
      this.stopped.fire({ session, threadId: body.threadId, reason: body.reason });
    } else if (event === "continued" || event === "terminated" || (success && RESUMING_REQUESTS.includes(command ?? ""))) {
      this.stoppedThreads.delete(session.id);
      if (vscode.debug.activeStackItem?.session.id === session.id) this.outdatedItem = vscode.debug.activeStackItem;
    } else {
      const hasChangedValues = event === "invalidated" || (success && CHANGING_REQUESTS.includes(command ?? ""));
      if (!hasChangedValues) return;
    }
    this.announceSoon();
  }

  private announceSoon(): void {
    clearTimeout(this.timer);
    const delay = this.selection?.frameId ? MILLISECONDS_WITH_FRAME : MILLISECONDS_WITHOUT_FRAME;
    this.timer = setTimeout(() => this.changed.fire(), delay);
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.listeners.dispose();
  }
}
