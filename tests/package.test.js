import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";

import { Guard, ManualClock, RedisGuard, Unavailable } from "echoguard";

import { post, redis, scratch, serve } from "./support.js";

const CASES = ["timelines", "floods"]
  .flatMap((name) =>
    readFileSync(`crates/echoguard/tests/guard/${name}.jsonl`, "utf8").trim().split("\n"),
  )
  .map((line) => JSON.parse(line));
const camelCase = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());

function onBothStores(name, body) {
  test(`${name}, embedded`, (t) => body(t, (settings) => new Guard(settings)));
  test(`${name}, on Redis`, async (t) => {
    const { url } = await redis(t);
    let made = 0;
    await body(t, (settings) =>
      RedisGuard.connect(url, { keyPrefix: `${made++}:`, redisDeadline: 10, ...settings }),
    );
  });
}

onBothStores("the shared timelines", async (t, make) => {
  const policy = join(scratch(t), "policy.toml");
  for (const { name, steps, policy: toml } of CASES) {
    writeFileSync(policy, toml);
    const clock = new ManualClock();
    const guard = await make({ policy, clock });
    for (const { ts, expect, ...message } of steps) {
      clock.set(ts);
      const verdict = await guard.check(message);
      const { earlier = [], ...fields } = expect;
      for (const id of earlier)
        assert.ok(
          verdict.earlier.some((copy) => copy.id === id),
          name,
        );
      for (const [field, value] of Object.entries(fields)) {
        assert.deepEqual(verdict[camelCase(field)] ?? null, value, `${name}, at ${ts}: ${field}`);
      }
    }
  }
});

onBothStores("every call", async (t, make) => {
  const guard = await make({ policy: { mute: {} }, window: "1m", clock: new ManualClock() });
  const hi = { nick: "ann", message: "hi" };
  assert.equal(await guard.remaining(hi), null);
  await guard.record(hi);
  assert.equal((await guard.peek(hi)).retryAfter, 60);
  assert.equal((await guard.withPolicy({ window: 5 }).peek(hi)).allowed, false);
  assert.equal((await guard.inNamespace("other").check(hi)).allowed, true);
  await guard.release(hi);
  await guard.recordPast({ nick: "ann", message: "old" }, 15);
  assert.equal(await guard.remaining({ nick: "ann", message: "old" }), 45);
  assert.deepEqual(
    (await guard.checkBatch([hi, hi])).map(({ rule }) => rule),
    [undefined, "repeat"],
  );
  await guard.mute({ nick: 2n ** 63n, space: 7 }, 30);
  assert.deepEqual(await guard.mutes({ space: "7" }), [
    { nick: "9223372036854775808", space: "7", room: "", remaining: 30 },
  ]);
  await guard.unmute({ nick: 2n ** 63n, space: 7 });
  assert.deepEqual(await guard.allMutes(), []);
  assert.match(guard.policy, /\[mute\]/);
});

onBothStores("bad input names its field and spoils no other call", async (t, make) => {
  const guard = await make({ match: "exact" });
  const fails = (message, name, field) =>
    assert.rejects(async () => guard.check(message), { name, message: RegExp(field) });
  const [good] = await Promise.all([
    guard.check({ nick: "\ud83d", message: "cut \ud83d" }),
    fails({ nick: "", message: "hi" }, "RangeError", "nick"),
    fails({ nick: "ann" }, "TypeError", "message"),
    fails({ nick: "ann", message: 5 }, "TypeError", "message"),
    fails({ nick: "ann", message: "x".repeat(70_000) }, "RangeError", "message"),
    fails({ nick: 2 ** 60, message: "hi" }, "RangeError", "nick"),
    fails({ nick: "ann", message: "hi", ts: new Date(NaN) }, "RangeError", "ts"),
    fails(undefined, "TypeError", "nick"),
    assert.rejects(async () => make({ windw: 5 }), /windw/),
  ]);
  assert.equal(good.allowed, true);
  assert.equal((await guard.check({ nick: "\ufffd", message: "cut \ufffd" })).allowed, false);
});

test("a snapshot keeps the windows", () => {
  const guard = new Guard();
  guard.check({ nick: "ann", message: "hi" });
  assert.equal(
    new Guard({ snapshot: guard.save() }).check({ nick: "ann", message: "hi" }).rule,
    "repeat",
  );
});

test("one of two concurrent copies passes, and a service shares the windows", async (t) => {
  const { url } = await redis(t);
  const [guard, node] = [
    await RedisGuard.connect(url),
    await serve(t, "--no-chat", "--redis", url),
  ];
  const checks = Array.from({ length: 500 }, (_, n) =>
    guard.check({ nick: "ann", message: String(n % 250) }),
  );
  const allowed = (await Promise.all(checks)).map((verdict) => verdict.allowed);
  for (let n = 0; n < 250; n++) assert.notEqual(allowed[n], allowed[n + 250]);
  assert.equal(
    (await (await post(`${node.api}/v1/check`, { nick: "ann", message: "7" })).json()).rule,
    "repeat",
  );
});

test("the event loop runs through an outage, which becomes a warning", async (t) => {
  const server = await redis(t);
  const guard = await RedisGuard.connect(server.url);
  server.child.kill("SIGSTOP");
  let ticks = 0;
  const timer = setInterval(() => ticks++, 5);
  t.after(() => clearInterval(timer));
  const warned = once(process, "warning");
  assert.equal((await guard.check({ nick: "ann", message: "hi" })).degraded, true);
  assert.ok(ticks > 0);
  await assert.rejects(guard.record({ nick: "ann", message: "hi" }), Unavailable);
  assert.equal((await warned)[0].name, "EchoguardWarning");
  assert.equal(guard.health().up, false);
});

test("CommonJS can require it, and an idle guard lets the process end", async (t) => {
  const program = `require("echoguard").RedisGuard.connect("${(await redis(t)).url}")
    .then((guard) => (globalThis.kept = guard).check({ nick: "ann", message: "hi" }))
    .then((verdict) => console.log(verdict.allowed))`;
  const { stdout } = await promisify(execFile)(
    process.execPath,
    ["--input-type=commonjs", "-e", program],
    { timeout: 30_000 },
  );
  assert.equal(stdout, "true\n");
});
