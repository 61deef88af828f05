/** Gives the user something to look at when a stop has no source to open. */

import * as path from "node:path";
import * as vscode from "vscode";
import type { StoppedEvent, Stops } from "./stops";

interface Source {
  path?: string;
  /** The files that have the name of a missing one, if there are several. */
  sources?: { path: string }[];
}

export function handleMissingSources(stops: Stops): void {
  stops.onDidStop(async (stop) => {
    if (stop.reason !== "exception" && stop.reason !== "pause") return;
    const asked = stop.session.customRequest("stackTrace", { threadId: stop.threadId, levels: 20 });
    const frames: { source?: Source }[] = await asked.then((body) => body.stackFrames, () => []);
    const unclear = frames.find(({ source }) => source?.sources)?.source;
    const isFaultWithoutLines = stop.reason === "exception" && frames.length && frames.every(({ source }) => !source?.path);
    if (unclear && stop.session.configuration.coreFile) await chooseSource(stop, unclear);
    else if (isFaultWithoutLines) await vscode.commands.executeCommand("cuda-dap.gpu.focus");
  });
}

async function chooseSource({ session }: StoppedEvent, { path: location = "", sources = [] }: Source): Promise<void> {
  // In a remote window, VS Code has turned the path into a URI.
  const built = location.startsWith("/") ? location : vscode.Uri.parse(location).path;
  const items = sources.map((source) => ({ label: vscode.workspace.asRelativePath(source.path), file: source.path }));
  const title = `Which file is ${built}?`;
  const chosen = await vscode.window.showQuickPick(items, { title, ignoreFocusOut: true });
  if (!chosen) return;
  const sourceFileMap = { ...session.configuration.sourceFileMap, [path.dirname(built)]: path.dirname(chosen.file) };
  await session.customRequest("restart", { arguments: { ...session.configuration, sourceFileMap } });
}
