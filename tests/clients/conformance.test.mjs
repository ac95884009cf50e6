// The protocol's own conformance suite, against the binary and against the fixture server.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { promisify } from "node:util";
import { buildTest } from "./cargo.mjs";
import { startServer } from "./server.mjs";

const suite = join(import.meta.dirname, "node_modules/@modelcontextprotocol/conformance/dist/index.js");
const run = (...args) => promisify(execFile)(process.execPath, [suite, ...args]);

const NEED_NO_FIXTURE = [
  "server-initialize",
  "server-session-lifecycle",
  "ping",
  "completion-complete",
  "tools-list",
  "server-sse-multiple-streams",
  "resources-list",
  "sep-2164-resource-not-found",
  "prompts-list",
  "dns-rebinding-protection",
  "caching",
  "http-header-validation",
  "input-required-result-unsupported-methods",
];

/** Each server scenario, with the protocol versions that it applies to. */
const scenarios = [...(await run("list", "--server")).stdout.matchAll(/- (\S+) \[(.+)\]/g)].map(
  ([, name, versions]) => ({ name, versions: versions.split(",") }),
);
const tasks = scenarios.filter(({ name }) => name.startsWith("tasks-"));

/** The suite cannot send a token, so it talks to a proxy that adds one and changes nothing else. */
async function addingToken(t, url, token) {
  const proxy = createServer((incoming, outgoing) => {
    const headers = [...incoming.rawHeaders, "Authorization", `Bearer ${token}`];
    const upstream = request(`${url}${incoming.url}`, { method: incoming.method, headers }, (response) => {
      outgoing.writeHead(response.statusCode, response.rawHeaders).flushHeaders();
      response.pipe(outgoing);
    });
    upstream.on("error", () => outgoing.destroy());
    outgoing.on("close", () => upstream.destroy());
    incoming.pipe(upstream);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  t.after(() => proxy.close().closeAllConnections());
  return `http://127.0.0.1:${proxy.address().port}/mcp`;
}

async function expectToPass(t, url, chosen) {
  for (const { name, versions } of chosen) {
    for (const version of versions) {
      await t.test(`${name} [${version}]`, async () => {
        const pinned = version === "extension" ? [] : ["--spec-version", version];
        const { stdout, code } = await run("server", "--url", url, "--scenario", name, ...pinned).catch((e) => e);
        assert.equal(code, undefined, stdout);
        assert.match(stdout, /Passed: (\d+)\/\1, 0 failed, 0 warnings/);
      });
    }
  }
}

test("the binary passes every scenario that needs no fixture", async (t) => {
  const server = await startServer();
  t.after(() => server.stop());
  const chosen = scenarios.filter(({ name }) => NEED_NO_FIXTURE.includes(name));
  assert.equal(chosen.length, NEED_NO_FIXTURE.length);
  const url = await addingToken(t, server.url, server.token());
  await expectToPass(t, url, chosen);

  await t.test("server-stateless, but for its four checks that need fixtures", async () => {
    const { stdout } = await run("server", "--url", url, "--scenario", "server-stateless").catch((e) => e);
    assert.match(stdout, /Passed: 24\/28, 4 failed, 0 warnings/);
    assert.equal(stdout.match(/Error: Not testable: server does not list the diagnostic tool/g).length, 4);
  });
});

test("the product's router and job engine pass the ten Tasks scenarios", async (t) => {
  const server = spawn(buildTest("fixture_server"), { stdio: ["pipe", "pipe", "ignore"] });
  t.after(() => server.stdin.end());
  const { url, token } = JSON.parse((await once(createInterface({ input: server.stdout }), "line"))[0]);
  assert.equal(tasks.length, 10);
  await expectToPass(t, await addingToken(t, url, token), tasks);
});

test("the protocol page names every scenario", () => {
  const page = readFileSync(join(import.meta.dirname, "../../docs/protocol.md"), "utf8");
  const unnamed = scenarios.map(({ name }) => name).filter((name) => !page.includes(`\`${name}\``));
  assert.deepEqual(unnamed, []);
});
