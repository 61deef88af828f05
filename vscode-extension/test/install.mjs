import * as fs from "node:fs";
import * as vscode from "./workbench.mjs";

const { page, command, facts } = vscode;
const button = (name) => page.locator(".monaco-dialog-box").getByRole("button", { name, exact: true });

await vscode.scenario(async () => {
  page.setDefaultTimeout(240_000);
  await command("Debug: Start Debugging");
  await button("Install").click();
  await vscode.shows(".monaco-dialog-box", "Could not install cuda-gdb");
  await button("Cancel").click();

  fs.rmSync(facts.cache);
  fs.symlinkSync(facts.goodCache, facts.cache);
  await command("Debug: Start Debugging");
  await vscode.shows(".monaco-dialog-box", "Try again?");
  await button("Install").click();
  await vscode.variable(/^i =\s*128/).waitFor();
});
