// The benchmark's no-op on the TypeScript SDK: `node noop.mjs 1` or `2`, for that major version.
// It is stateless as the SDK documents it, with a server and a transport for each request.

import { createServer } from "node:http";
import { z } from "zod";

const result = JSON.parse(process.env.NOOP_RESULT ?? "");
const first = process.argv[2] === "1";
const { McpServer } = await import(first ? "@modelcontextprotocol/sdk/server/mcp.js" : "@modelcontextprotocol/server");
const Transport = first
  ? (await import("@modelcontextprotocol/sdk/server/streamableHttp.js")).StreamableHTTPServerTransport
  : (await import("@modelcontextprotocol/node")).NodeStreamableHTTPServerTransport;
const inputSchema = z.object({ task_id: z.string() });

const http = createServer(async (request, response) => {
  const server = new McpServer({ name: "no-op", version: "1" });
  server.registerTool("task_get_task", { inputSchema }, () => result);
  const transport = new Transport({ sessionIdGenerator: undefined, enableJsonResponse: true });
  response.on("close", () => server.close());
  await server.connect(transport);
  await transport.handleRequest(request, response);
});
http.listen(0, "127.0.0.1", () => {
  console.error(JSON.stringify({ message: "listening", address: `127.0.0.1:${http.address().port}` }));
});
