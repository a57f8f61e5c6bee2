import assert from "node:assert/strict";
import { test } from "node:test";

import { io } from "socket.io-client";

import { TARGET, freePort, post, start } from "./support.js";

test("the axum handler", async (t) => {
  const port = await freePort();
  await start(t, port, `${TARGET}/debug/echoguard-axum-example`, [`127.0.0.1:${port}`]);
  const comment = () =>
    post(
      `http://127.0.0.1:${port}/comments`,
      { user: "ann", text: "first" },
      { "content-type": "application/json" },
    );
  assert.equal((await comment()).status, 201);
  assert.match(await (await comment()).text(), /Try again in 1[12]\d s/);
});

test("the Socket.IO server", async (t) => {
  const port = await freePort();
  await start(t, port, process.execPath, ["examples/socket.io/server.js", port]);
  const socket = io(`http://127.0.0.1:${port}`, {
    auth: { nick: "ann" },
    transports: ["websocket"],
  });
  t.after(() => socket.close());
  const say = (message) =>
    new Promise((resolve) => {
      socket.offAny().onAny((event, data) => resolve(data.message ?? data));
      socket.emit("say", message);
    });
  const advert = "follow my channel for the best giveaways in town";
  assert.equal(await say(advert), advert);
  assert.match(await say(advert), /Try again in \d+ s/);
  assert.match(await say({ not: "text" }), /cannot be sent/);
});
