import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { test } from "node:test";

import { onMessage } from "../examples/bot/hook.js";
import { TARGET, freePort, post, serve, start } from "./support.js";

test("the axum handler", async (t) => {
  const port = await freePort();
  await start(t, port, `${TARGET}/debug/echoguard-axum-example`, [`127.0.0.1:${port}`]);
  const comment = () => post(`http://127.0.0.1:${port}/comments`, { user: "ann", text: "first" }, { "content-type": "application/json" });
  assert.equal((await comment()).status, 201);
  assert.match(await (await comment()).text(), /Try again in 1[12]\d s/);
});

test("the Flask site, also while the guard is frozen", async (t) => {
  const [node, port] = [await serve(t, "--no-chat", "--api-token", "sesame"), await freePort()];
  const env = { ECHOGUARD_URL: node.api, ECHOGUARD_API_TOKEN: "sesame", NO_PROXY: "127.0.0.1" };
  await start(t, port, `${TARGET}/venv/bin/flask`, ["--app", "examples/flask/app.py", "run", "--port", port], env);
  const comment = async (text) => (await fetch(`http://127.0.0.1:${port}/comments`, { method: "POST", body: new URLSearchParams({ user: "ann", text }) })).status;
  assert.deepEqual([await comment("first"), await comment("first"), await comment("x".repeat(70_000))], [201, 429, 400]);
  node.child.kill("SIGSTOP");
  assert.equal(await comment("first"), 201);
});

test("the bot retries by id, leaves a backlog alone, and acts once on a mute", async (t) => {
  const node = await serve(t, "--no-chat", "--preset", "community");
  let requests = 0;
  const losesFirstReply = createServer(async (request, response) => {
    const reply = await post(node.api + request.url, await json(request));
    if (requests++ === 0) response.destroy();
    else response.end(await reply.text());
  }).listen(0, "127.0.0.1");
  await once(losesFirstReply, "listening");
  t.after(() => losesFirstReply.close());

  const acts = [];
  const chat = { remove: ({ id }) => acts.push(id), timeOut: (user, seconds) => acts.push(`${user} ${seconds}`) };
  const receive = (id, age) => onMessage({ id, userId: "ann", channelId: "a", text: "gm", sentAt: Date.now() - age }, chat, `http://127.0.0.1:${losesFirstReply.address().port}`);
  await receive("yesterday", 86_400_000);
  await receive("an hour ago", 3_600_000);
  await receive("0", 0);
  assert.deepEqual([acts, requests], [[], 2]);
  for (const id of "123456") await receive(id, 0);
  assert.deepEqual(acts, ["1", "2", "3", "4", "5", "ann 60", "6"]);
});
