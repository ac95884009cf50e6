// The benchmark's pg-boss baseline, on DATABASE_URL. For each line {workers, seconds} on standard input, the workers
// send, fetch and complete one job at a time, and a line {elapsed, latencies} answers, in seconds.

import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import { PgBoss } from "pg-boss";

const QUEUE = "tasks";
const now = () => performance.now() / 1000;

const boss = new PgBoss({ connectionString: process.env.DATABASE_URL, supervise: false, schedule: false });
await boss.start();
await boss.createQueue(QUEUE);

async function oneJob() {
  assert.ok(await boss.send(QUEUE, { zone_id: "zone-1", task_type: "routine" }));
  // A fetch skips the jobs that other workers have locked, so it can come back empty.
  for (let attempt = 0; attempt < 1000; attempt++) {
    const [job] = await boss.fetch(QUEUE);
    if (job) return assert.equal((await boss.complete(QUEUE, job.id)).affected, 1);
  }
  assert.fail("no job to fetch");
}

for await (const line of createInterface({ input: process.stdin })) {
  const { workers, seconds } = JSON.parse(line);
  const began = now();
  const latencies = [];
  const work = async () => {
    while (now() - began < seconds) {
      const sent = now();
      await oneJob();
      latencies.push(now() - sent);
    }
  };
  await Promise.all(Array.from({ length: workers }, work));
  console.log(JSON.stringify({ elapsed: now() - began, latencies }));
}
await boss.stop();
