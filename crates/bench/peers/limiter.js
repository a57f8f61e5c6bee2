// rate-limiter-flexible on ioredis, with automatic pipelining.
// Usage: node limiter.js REDIS_URL LOG CALLERS. Prints the seconds taken and the messages allowed.

import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";

import { Redis } from "ioredis";
import { RateLimiterRedis } from "rate-limiter-flexible";

const [url, log, callers] = process.argv.slice(2);
/** @type {{nick: string, message: string}[]} */
const messages = readFileSync(log, "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));
const storeClient = new Redis(url, { enableAutoPipelining: true });
const limiter = new RateLimiterRedis({ storeClient, points: 1, duration: 120 });
await storeClient.ping();

let [next, allowed] = [0, 0];
const start = performance.now();
await Promise.all(
  Array.from({ length: Number(callers) }, async () => {
    while (next < messages.length) {
      const { nick, message } = messages[next++];
      await limiter.consume(nick + createHash("md5").update(message).digest("hex")).then(
        () => allowed++,
        () => {},
      );
    }
  }),
);
console.log((performance.now() - start) / 1000, allowed);
storeClient.disconnect();
