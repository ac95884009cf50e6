// The board beside `taskyard stdio`, under Shrimp's variables.

import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { done, see, startYard } from "./board-support.mjs";
import { binary } from "./server.mjs";

test("ENABLE_GUI serves the board on WEB_PORT, behind a token that is in no log", async (t) => {
  const yard = await startYard();
  t.after(() => yard.stop());
  // The server is there only to have found a free port and made a data folder.
  await yard.server.kill();
  const { url, env, dataDir } = yard.server;
  const transport = new StdioClientTransport({
    command: binary,
    args: ["stdio", "--project", "shop & web"],
    env: { ...env, ENABLE_GUI: "true", WEB_PORT: new URL(url).port },
    stderr: "pipe",
  });
  let log = "";
  transport.stderr.on("data", (chunk) => {
    log += chunk;
  });
  const editor = new Client({ name: "editor", version: "1" });
  await editor.connect(transport);
  try {
    const file = join(dataDir, "board-link.txt");
    const link = readFileSync(file, "utf8").trim();
    assert.ok(link.startsWith(`${url}/board#token=`), link);
    assert.equal(statSync(file).mode & 0o777, 0o600);

    const page = await yard.blankPage();
    await page.goto(link);
    await see(page, "This project has no tasks yet");
    assert.equal(await page.getByLabel("Project").inputValue(), "shop & web");
    const tasks = [{ name: "Sell more", description: "Sell more than last year." }];
    await editor.callTool({ name: "split_tasks", arguments: { updateMode: "append", tasks } });
    await see(page, "Sell more");
    await done(page);

    const token = new URLSearchParams(new URL(link).hash.slice(1)).get("token");
    const status = async (headers) => (await fetch(`${url}/api/tasks`, { headers })).status;
    assert.equal(await status({}), 401);
    assert.equal(await status({ authorization: `Bearer ${token}`, origin: "https://example.com" }), 403);
    assert.ok(log.includes("board-link.txt") && !log.includes(token), log);
  } finally {
    await editor.close();
  }
});
