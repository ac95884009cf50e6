// Holds every message that the server sends in tests/protocol to its version's published JSON Schema.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { runInNewContext } from "node:vm";
import * as extension from "@modelcontextprotocol/core/ext/tasks";
import { buildTest } from "./cargo.mjs";

const VERSIONS = ["2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"];
const STATELESS = "2026-07-28";

/** The conformance suite carries the published schemas, in this order, as literals in its bundle. */
function publishedSchemas() {
  const path = join(import.meta.dirname, "node_modules/@modelcontextprotocol/conformance/dist/index.js");
  const [bundle, require] = [readFileSync(path, "utf8"), createRequire(path)];
  const [, source, names] = bundle.match(/,(\w+=\{\$schema:.*?);const \w+=(\{"2025-03-26":.*?\})/s);
  const schemas = Object.values(runInNewContext(`${source};(${names.replace(/\[\w+\]/, "last")})`));
  assert.equal(schemas.length, VERSIONS.length);
  return new Map(
    schemas.map((literal, place) => {
      const schema = JSON.parse(JSON.stringify(literal));
      const ajv = new (require(schema.$defs ? "ajv/dist/2020" : "ajv").default)({ strict: false });
      require("ajv-formats").default(ajv);
      ajv.addSchema(schema, "mcp");
      const folder = schema.$defs ? "$defs" : "definitions";
      const check = (type, value) => {
        const validate = ajv.getSchema(`mcp#/${folder}/${type}`);
        assert.ok(validate, `${VERSIONS[place]} has no ${type}`);
        assert.ok(validate(value), `${type}: ${ajv.errorsText(validate.errors)} in ${JSON.stringify(value)}`);
      };
      const types = Object.entries(schema[folder]).filter(([name]) => !/^(Client|Server)/.test(name));
      const typeOf = (method) => types.find(([, type]) => type.properties?.method?.const === method)?.[0];
      return [VERSIONS[place], { check, typeOf, has: (type) => type in schema[folder] }];
    }),
  );
}

const published = publishedSchemas();

/** The extension's schema is in no package, so its messages go through the official SDK's validators. */
function checkTask(task, { check }) {
  extension.DetailedTaskSchema.parse(task);
  if (task.result) check("CallToolResult", task.result);
  if (task.error) check("Error", task.error);
  if (task.inputRequests) check("InputRequests", task.inputRequests);
}

function checkResult(version, request, result) {
  const schema = published.get(version);
  if (version === STATELESS) {
    if (result.resultType === "input_required") return schema.check("InputRequiredResult", result);
    if (result.resultType === "task") return extension.CreateTaskResultSchema.parse(result);
    if (request === "tasks/get") return checkTask(extension.GetTaskResultSchema.parse(result), schema);
    if (request === "tasks/update") return extension.UpdateTaskResultSchema.parse(result);
    if (request === "tasks/cancel") return extension.CancelTaskResultSchema.parse(result);
  }
  if (request === "tools/call" && result.task) return schema.check("CreateTaskResult", result);
  if (request === "tasks/result") return schema.check("CallToolResult", result);
  const type = schema.typeOf(request).replace(/Request$/, "Result");
  return schema.check(schema.has(type) ? type : "EmptyResult", result);
}

function checkMessage({ version, request, message }) {
  const schema = published.get(version);
  schema.check("JSONRPCMessage", message);
  if (message.result) checkResult(version, request, message.result);
  else if (message.method === "notifications/tasks") checkTask(message.params, schema);
  else if (message.method) schema.check(schema.typeOf(message.method), message);
}

test("every message in the protocol tests fits its version's schema", (t) => {
  const folder = mkdtempSync(join(tmpdir(), "taskyard-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const path = join(folder, "transcript.jsonl");
  const env = { ...process.env, TASKYARD_TEST_TRANSCRIPT: path };
  const { status, stdout } = spawnSync(buildTest("main"), ["protocol::"], { env, encoding: "utf8" });
  assert.equal(status, 0, stdout);

  const lines = readFileSync(path, "utf8").trim().split("\n");
  const entries = lines.map((line) => JSON.parse(line));
  entries.forEach(checkMessage);
  assert.deepEqual([...new Set(entries.map(({ version }) => version))].sort(), VERSIONS);
  t.diagnostic(`${entries.length} messages`);
});

test("the check refuses what the schemas do", () => {
  const task = { taskId: "a", status: "working", createdAt: "2026-03-02T08:00:00Z" };
  task.lastUpdatedAt = task.createdAt;
  const planted = [
    ["2025-11-25", "tasks/get", { ...task, ttlMs: 1 }],
    [STATELESS, "tasks/get", { ...task, resultType: "complete", ttl: 1 }],
    [STATELESS, "tools/list", { resultType: "complete", tools: [] }],
    ["2025-03-26", "tools/call", { content: "text" }],
  ];
  for (const [version, request, result] of planted) {
    assert.throws(
      () => checkMessage({ version, request, message: { jsonrpc: "2.0", id: 1, result } }),
      /ttl|cache|array/,
    );
  }
});
