// A task's whole life, through both TypeScript SDKs and plain curl.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Client as Client1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as Transport1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { startServer } from "./server.mjs";

const sdk = (Sdk, Transport, options) => async (t, url, token) => {
  const client = new Sdk({ name: "tests", version: "1" }, options);
  t.after(() => client.close());
  await client.connect(new Transport(new URL(url), { requestInit: { headers: { Authorization: `Bearer ${token}` } } }));
  // With the list, the client holds each result to its tool's output schema.
  await client.listTools();
  return (params) => client.callTool(params);
};

/** One POST for each call, with no handshake and no session. */
const curl = (_, url, token) => async (params) => {
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params });
  const headers = [`Authorization: Bearer ${token}`, "Content-Type: application/json"].flatMap((header) => [
    "--header",
    header,
  ]);
  const flags = ["--silent", "--show-error", "--fail-with-body", "--noproxy", "*"];
  const { stdout } = await promisify(execFile)("curl", [...flags, ...headers, "--data", body, url]);
  return JSON.parse(stdout).result;
};

const clients = {
  "the SDK 1.x": sdk(Client1, Transport1),
  "the SDK 2.x with a handshake": sdk(Client, StreamableHTTPClientTransport),
  "the SDK 2.x on 2026-07-28": sdk(Client, StreamableHTTPClientTransport, {
    versionNegotiation: { mode: { pin: "2026-07-28" } },
  }),
  curl,
};

for (const [name, connect] of Object.entries(clients)) {
  test(`${name} schedules, generates, assigns, starts, completes and reads the history`, async (t) => {
    const server = await startServer();
    t.after(() => server.stop());
    const send = await connect(t, server.mcpUrl, server.token("acme", "fleet:manage"));
    const call = async (tool, args) => {
      const { structuredContent, content, isError } = await send({ name: tool, arguments: args });
      assert.deepEqual(JSON.parse(content[0].text), structuredContent);
      assert.equal(isError ?? false, !structuredContent.success);
      return structuredContent.data ?? structuredContent;
    };

    const { schedule } = await call("task_create_schedule", {
      tenant_id: "acme",
      zone_id: "1F大堂",
      task_type: "routine",
      frequency: "daily",
      time_slots: [{ start: "08:00", end: "10:00" }],
      start_date: "2099-01-19",
    });
    const generate = () => call("task_generate_daily_tasks", { date: "2099-01-19" });
    const [{ task_id }] = (await generate()).tasks;
    assert.deepEqual(await generate(), { generated_count: 0, skipped_count: 1, tasks: [] });
    assert.equal((await call("task_get_pending_tasks", {})).tasks[0].task_id, task_id);

    const move = (status, more) => call("task_update_status", { task_id, status, ...more });
    assert.equal((await move("completed", { completion_rate: 100 })).error_code, "INVALID_STATE");
    await move("assigned", { robot_id: "r1" });
    await move("in_progress");
    await move("completed", { completion_rate: 98.5 });

    const { task } = await call("task_get_task", { task_id });
    assert.deepEqual(
      [task.schedule_id, task.zone_id, task.scheduled_start, task.assigned_robot_id, task.completion_rate],
      [schedule.schedule_id, "1F大堂", "2099-01-19T08:00:00Z", "r1", 98.5],
    );
    assert.deepEqual(
      task.history.map(({ status }) => status),
      ["pending", "assigned", "in_progress", "completed"],
    );
    assert.equal((await call("task_get_statistics", {})).totals.completed_share, 1);
  });
}
