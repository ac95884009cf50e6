// The board beside `taskyard stdio`, under Shrimp's variables, and that of `taskyard board`.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, before, test } from "node:test";
import { setTimeout as pause } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { done, press, see, startYard } from "./board-support.mjs";
import { binary, startServer } from "./server.mjs";

let yard;
before(async () => {
  yard = await startYard();
});
after(() => yard.stop());

const SELL = { updateMode: "append", tasks: [{ name: "Sell more", description: "Sell more than last year." }] };

/** A database of its own, a port that is free, and a way to start editors on them. */
async function desk(t) {
  const server = await startServer();
  await server.kill();
  const editors = [];
  t.after(() => Promise.all(editors.map((editor) => editor.close())).then(() => server.stop()));
  const file = join(server.dataDir, "board-link.txt");
  async function editor({ args = [], env = {}, root }) {
    const options = { env: { ...server.env, ENABLE_GUI: "true", ...env }, cwd: server.dataDir, stderr: "pipe" };
    const transport = new StdioClientTransport({ command: binary, args: ["stdio", ...args], ...options });
    const client = new Client({ name: "editor", version: "1" }, { capabilities: root ? { roots: {} } : {} });
    if (root) client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: pathToFileURL(root).href }] }));
    client.log = "";
    transport.stderr.on("data", (chunk) => {
      client.log += chunk;
    });
    await client.connect(transport);
    editors.push(client);
    return client;
  }
  /** The link, once it has `wanted` in it. */
  async function link(wanted = "") {
    const patience = AbortSignal.timeout(60_000);
    while (!readFileSync(file, "utf8").includes(wanted)) await pause(20, undefined, { signal: patience });
    return readFileSync(file, "utf8").trim();
  }
  return { url: server.url, folder: server.dataDir, env: server.env, file, editor, link };
}

test("ENABLE_GUI serves the board on WEB_PORT, behind a token that is in no log", async (t) => {
  const { url, file, editor, link } = await desk(t);
  const client = await editor({ args: ["--project", "shop & web"], env: { WEB_PORT: new URL(url).port } });
  const address = await link();
  assert.ok(address.startsWith(`${url}/board#token=`), address);
  assert.equal(statSync(file).mode & 0o777, 0o600);

  const page = await yard.blankPage();
  await page.goto(address);
  await see(page, "This project has no tasks yet");
  assert.equal(await page.getByLabel("Project").inputValue(), "shop & web");
  await client.callTool({ name: "split_tasks", arguments: SELL });
  await see(page, "Sell more");
  await done(page);

  const token = new URLSearchParams(new URL(address).hash.slice(1)).get("token");
  const status = async (headers) => (await fetch(`${url}/api/tasks`, { headers })).status;
  assert.equal(await status({}), 401);
  assert.equal(await status({ authorization: `Bearer ${token}`, origin: "https://example.com" }), 403);
  assert.ok(client.log.includes("board-link.txt") && !client.log.includes(token), client.log);
});

test("the link leads to the client's own project, with its Shrimp plan, before any call", async (t) => {
  const { folder, editor, link } = await desk(t);
  await (await editor({ args: ["--project", "other"] })).callTool({ name: "split_tasks", arguments: SELL });
  const root = join(folder, "garden");
  mkdirSync(join(root, "data"), { recursive: true });
  const tasks = [
    { id: crypto.randomUUID(), name: "Dig deep", description: "Dig a hole.", status: "pending", dependencies: [] },
  ];
  writeFileSync(join(root, "data/tasks.json"), JSON.stringify({ tasks }));
  await editor({ root, env: { DATA_DIR: "data" } });

  const page = await yard.blankPage();
  await page.goto(await link("garden"));
  await see(page, "Dig deep");
  await done(page);
});

test("when the second editor closes, the link leads to the first, in the language that was chosen", async (t) => {
  const { editor, link } = await desk(t);
  await editor({ args: ["--project", "first"] });
  const second = await editor({ args: ["--project", "second"] });
  const page = await yard.blankPage();
  await page.goto(await link("second"));
  await press(page, "中文");
  await see(page, "实时");
  await second.close();
  await page.goto(await link("first"));
  await see(page, "实时");
  assert.equal(await page.getByLabel("项目").inputValue(), "first");
  await page.context().close();
});

test("the link of `taskyard board` signs in once", async (t) => {
  const { env } = await desk(t);
  const board = spawn(binary, ["board", "--no-open", "--project", "shop"], { env });
  try {
    const [address] = await once(createInterface(board.stdout), "line");
    const [first, second] = [await yard.blankPage(), await yard.blankPage()];
    await first.goto(address);
    await see(first, "This project has no tasks yet");
    assert.ok(!first.url().includes("code="), first.url());
    await done(first);
    await second.goto(address);
    await see(second, "That token is not valid, or no longer is. Paste a new one.");
    await second.context().close();
  } finally {
    board.kill();
    await once(board, "exit");
  }
});
