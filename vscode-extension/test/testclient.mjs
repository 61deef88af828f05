/** Microsoft's test client, over TCP. */

import assert from "node:assert/strict";
import process from "node:process";
import { DebugClient } from "@vscode/debugadapter-testsupport";

const [port, program, path, line] = process.argv.slice(2);
const client = new DebugClient("", "", "cuda-dap");
client.defaultTimeout = 30_000;
await client.start(Number(port));
await client.hitBreakpoint({ program }, { path, line: Number(line) });
assert.equal((await client.evaluateRequest({ expression: "total" })).body.result, "285");
await Promise.all([client.continueRequest({ threadId: 1 }), client.waitForEvent("terminated")]);
await client.stop();
