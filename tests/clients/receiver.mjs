// A webhook's receiver on a loopback port of its own.

import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

export const LOOPBACK_ALLOWED = { TASKYARD_WEBHOOKS_ALLOWED_HOSTS: "127.0.0.1" };

export async function startReceiver() {
  const [arrivals, news] = [[], new EventEmitter()];
  const server = createServer(async (request, response) => {
    arrivals.push({ headers: request.headers, body: await text(request) });
    response.end();
    news.emit("arrival");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return {
    host: `127.0.0.1:${port}`,
    url: `http://127.0.0.1:${port}/hook`,
    async next() {
      if (arrivals.length === 0) await once(news, "arrival", { signal: AbortSignal.timeout(60_000) });
      return arrivals.shift();
    },
    stop: () => server.close().closeAllConnections(),
  };
}
