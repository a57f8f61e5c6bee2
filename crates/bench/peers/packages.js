// The Node package, and rate-limiter-flexible in memory or on ioredis with automatic pipelining.
// Usage: node packages.js WAY REDIS_URL LOG. Prints the seconds taken and the messages allowed.

import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";

import { Guard, RedisGuard } from "echoguard";
import { Redis } from "ioredis";
import { RateLimiterMemory, RateLimiterRedis } from "rate-limiter-flexible";

/** @typedef {{nick: string, message: string}} Message */

const CALLERS = 256;
const RULE = { points: 1, duration: 120 };

const [way, url, log] = process.argv.slice(2);
const lines = readFileSync(log, "utf8").trim().split("\n");
/** @type {Message[]} */
const messages = lines.map((line) => JSON.parse(line));
let allowed = 0;

/** @type {(callers: number, check: (message: Message) => Promise<unknown>) => Promise<unknown>} */
function concurrently(callers, check) {
  let next = 0;
  const caller = async () => {
    while (next < messages.length) await check(messages[next++]);
  };
  return Promise.all(Array.from({ length: callers }, caller));
}

const count = () => allowed++;
const ignore = () => {};

/** @type {Record<string, () => Promise<() => unknown>>} Each sets up, and returns what is timed. */
const ways = {
  async Guard() {
    const guard = new Guard();
    return () => messages.forEach((message) => guard.check(message).allowed && count());
  },
  async RedisGuard() {
    const guard = await RedisGuard.connect(url);
    /** @param {Message} message */
    const check = async (message) => (await guard.check(message)).allowed && count();
    return () => concurrently(CALLERS, check);
  },
  async RateLimiterMemory() {
    const limiter = new RateLimiterMemory(RULE);
    /** @param {Message} it */
    const check = (it) => limiter.consume(`${it.nick}:${it.message}`).then(count, ignore);
    return () => concurrently(1, check);
  },
  async RateLimiterRedis() {
    const storeClient = new Redis(url, { enableAutoPipelining: true });
    const limiter = new RateLimiterRedis({ storeClient, ...RULE });
    await storeClient.ping();
    /** @param {Message} it */
    const key = (it) => it.nick + createHash("md5").update(it.message).digest("hex");
    return () => concurrently(CALLERS, (it) => limiter.consume(key(it)).then(count, ignore));
  },
};

const timed = await ways[way]();
const start = performance.now();
await timed();
console.log((performance.now() - start) / 1000, allowed);
process.exit();
