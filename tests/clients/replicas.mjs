// Two processes on one database, behind a proxy that sends each request to the other one. It stands in for a server.

import { once } from "node:events";
import { createServer, request } from "node:http";
import { pipeline } from "node:stream";
import { startServer } from "./server.mjs";

/** @param {Record<string, string>} variables */
export async function startReplicas(variables) {
  const first = await startServer(variables);
  const second = await startServer({ ...first.env, TASKYARD_LISTEN: "127.0.0.1:0" });
  let turn = 0;
  const proxy = createServer((incoming, outgoing) => {
    const { url: path, method, headers } = incoming;
    const onward = request([first, second][turn++ % 2].url, { path, method, headers, agent: false }, (reply) => {
      outgoing.writeHead(reply.statusCode ?? 502, reply.headers).flushHeaders();
      pipeline(reply, outgoing, () => {});
    });
    onward.on("error", () => outgoing.destroy());
    outgoing.on("close", () => onward.destroy());
    incoming.pipe(onward);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (proxy.address()).port}`;
  return {
    url,
    mcpUrl: `${url}/mcp`,
    get log() {
      return [...first.log, ...second.log];
    },
    run: first.run.bind(first),
    token: first.token.bind(first),
    kill: () => Promise.all([first.kill(), second.kill()]),
    start: () => Promise.all([first.start(), second.start()]),
    async stop() {
      proxy.close().closeAllConnections();
      await second.stop();
      await first.stop();
    },
  };
}
