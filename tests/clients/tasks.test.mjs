// The TypeScript SDK's own client for the Tasks extension, over HTTP and stdio.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { binary, startServer } from "./server.mjs";

const transports = {
  HTTP: (server) =>
    new StreamableHTTPClientTransport(new URL(server.mcpUrl), {
      requestInit: { headers: { Authorization: `Bearer ${server.token()}` } },
    }),
  stdio: (server) => new StdioClientTransport({ command: binary, args: ["stdio"], env: server.env, stderr: "ignore" }),
};

for (const [name, transport] of Object.entries(transports)) {
  test(`over ${name} it creates, polls, answers, cancels and collects jobs`, async (t) => {
    const server = await startServer();
    t.after(() => server.stop());
    const connect = async () => {
      const tasks = new TasksClientExtension();
      const options = { versionNegotiation: { mode: "auto" }, capabilities: { elicitation: {} }, extensions: [tasks] };
      const client = new Client({ name: "tests", version: "1" }, options);
      t.after(() => client.close());
      await client.connect(transport(server));
      // With the list, the client holds each result to its tool's output schema.
      await client.listTools();
      return { client, tasks };
    };
    let { client, tasks } = await connect();
    const call = async (name, args) => (await client.callTool({ name, arguments: args })).structuredContent.data;
    const start = async (name, args) => (await tasks.callTool({ name, arguments: args })).task.taskId;

    const task = { name: "Migrate", description: "Move the data over.", implementationGuide: "Carefully." };
    const [{ id }] = (await call("split_tasks", { updateMode: "append", tasks: [task] })).tasks;
    const approval = await start("request_approval", { taskId: id, question: "May I?" });
    const answered = await tasks.waitFor(approval, {
      pollIntervalMs: 10,
      onUpdate: async ({ inputRequests }) => {
        for (const [key, { params }] of Object.entries(inputRequests ?? {})) {
          await tasks.update(approval, {
            [key]: { action: "accept", content: { approved: true, comment: params.message } },
          });
        }
      },
    });
    assert.equal(answered.result.structuredContent.data.approved, true);
    assert.match(answered.result.structuredContent.data.comment, /^May I\?/);

    const cancelled = await start("task_claim_next", { robot_id: "r1", wait_seconds: 600 });
    const claim = await start("task_claim_next", { robot_id: "r2", wait_seconds: 600 });
    await tasks.cancel(cancelled);
    assert.equal((await tasks.get(cancelled)).status, "cancelled");
    assert.equal((await tasks.get(claim)).status, "working");

    await client.close();
    await server.restart();
    ({ client, tasks } = await connect());
    const created = await call("task_create_task", { zone_id: "lobby", task_type: "routine" });
    const collected = await tasks.waitFor(claim, { pollIntervalMs: 10 });
    assert.equal(collected.result.structuredContent.data.task.task_id, created.task.task_id);
  });
}
