import assert from "node:assert/strict";
import { after, test } from "node:test";
import { setTimeout as pause } from "node:timers/promises";

import {
  MARKUP,
  assertAccessible,
  assertNoMarkupRan,
  cutOff,
  drawsRefusals,
  enter,
  eventually,
  freePort,
  launch,
  nginx,
  open,
  policyFile,
  post,
  redis,
  scratch,
  send,
  serve,
  shown,
  speaker,
  text,
  type,
} from "./support.js";

const browser = await launch();
after(() => browser.close());

const press = (page, name) =>
  page.locator("#host").getByRole("button", { name, exact: true }).first().click();
const history = async (node, room = "lobby") =>
  (await (await fetch(`${node.chat}/chat/rooms/${room}/messages`)).json()).messages.map(
    (it) => it.message,
  );

test("behind its token, the console shows a flood as one row and tries a message", async (t) => {
  const policy = policyFile(t, "slow = { messages = 1, window = '1m', shadow = true }");
  const node = await serve(t, "--no-chat", "--api-token", "sesame", "--policy", policy);
  const check = async (nick, message) =>
    (
      await post(`${node.api}/v1/check`, { nick, message }, { authorization: "Bearer sesame" })
    ).json();
  const page = await open(t, browser, node.api, {
    httpCredentials: { username: "", password: "sesame" },
  });
  await eventually(text(page, "#policy"), /window = "120s"/);
  for (let copy = 0; copy < 8; copy++) await check("<b>ann</b>", MARKUP);
  await eventually(text(page, "#refusals"), /repeat\s+7\s+<b>ann<\/b>/);
  await eventually(text(page, "#refusals"), /slow, in shadow\s+7/);
  assert.equal(await page.locator("#refusals tbody tr").count(), 2);
  await eventually(drawsRefusals(page, "traffic"), true);

  await page.locator("#trial-message").fill("gg  wp\u034f");
  await page.getByRole("button", { name: "Try" }).click();
  await eventually(text(page, "#trial-result"), /Allowed[^]*⟨U\+034F⟩[^]*\(visible\)\s+gg wp\s/);
  assert.deepEqual(await check("ann", "gg wp"), { allowed: true });
  await page.getByText("POST /v1/check/batch").click();
  await page.getByText(/Up to 1,?000 messages/).waitFor();
  assert.equal(await page.locator("#host").isVisible(), false);
  await assertNoMarkupRan(page);
  await assertAccessible(page);
});

test("the host's actions on one node hold on another", async (t) => {
  const { url } = await redis(t);
  const [hosts, visitors] = [await serve(t, "--redis", url), await serve(t, "--redis", url)];
  const [host, ann] = [
    await open(t, browser, hosts.api),
    await enter(await open(t, browser, visitors.chat), "<b>Ann</b>"),
  ];
  const click = (name, within = "#host") =>
    host.locator(within).getByRole("button", { name, exact: true }).click();
  await send(ann, MARKUP);
  await click("Mute", "#host-messages");
  await eventually(text(host, "#mutes"), /<b>Ann<\/b>\s+by a host\s+10 min/);
  await assertNoMarkupRan(host);
  await assertAccessible(host);
  await type(ann, "sorry");
  await ann.locator("#reminder").getByText("You are muted").waitFor();

  await click("Delete");
  await eventually(() => shown(ann), []);
  await click("Unmute");
  await host.mouse.move(0, 0);
  await eventually(text(host, "#mutes"), "Nobody.");
  await send(ann, "sorry");

  await click("Close joining");
  await eventually(text(host, "#joining"), "Open joining");
  await host.getByLabel("Visitor").fill("<b>ann</b>");
  await click("Free nickname");
  await eventually(text(host, "#host-result"), /nickname is free/);
  await ann.getByRole("button", { name: "Join" }).click();
  await ann.getByText("The host has closed joining.").waitFor();
});

test("the host pages back, finds a visitor's messages and clears them in one step", async (t) => {
  const node = await serve(t, "--max-posts", "1000");
  const [mallory, bob] = [await speaker(node, "mallory"), await speaker(node, "bob")];
  await mallory("old abuse");
  await (
    await speaker(node, "eve", "junk")
  )("junk");
  for (let line = 0; line < 120; line++) await bob(`line ${line}`);
  const host = await open(t, browser, node.api);
  await host.getByLabel("Room", { exact: false }).first().selectOption("lobby");
  await press(host, "Earlier messages");
  await eventually(text(host, "#host-messages"), /line 2\d\b/);
  await host.getByLabel("Visitor").fill("mallory");
  await press(host, "Find messages");
  await eventually(text(host, "#host-messages"), /old abuse/);
  await press(host, "Delete their messages");
  await eventually(text(host, "#host-result"), "Messages of mallory deleted: 1.");
  await host.locator("#host-room").selectOption("junk");
  await press(host, "Delete room");
  await eventually(() => host.locator("#host-room option").allTextContents(), ["lobby"]);
  assert.equal(host.questions.length, 2);
});

test("a double click deletes one message, and rows hold still under the pointer", async (t) => {
  const node = await serve(t);
  const bob = await speaker(node, "bob");
  for (const word of ["one", "two", "three"]) await bob(word);
  const host = await open(t, browser, node.api);
  await host
    .getByRole("row", { name: "three" })
    .getByRole("button", { name: "Delete", exact: true })
    .dblclick({ delay: 150 });
  await bob("four");
  await pause(2500);
  assert.deepEqual(await history(node), ["one", "two", "four"]);
  assert.match(await host.locator("#host-messages tbody tr").first().innerText(), /three/);
  await host.mouse.move(0, 0);
  await eventually(text(host, "#host-messages tbody tr >> nth=0"), /four/);
});

test("it claims only what happened, and shows names and lengths as they are", async (t) => {
  const node = await serve(t);
  await speaker(node, "mallory");
  const host = await open(t, browser, node.api);
  await host.getByLabel("Visitor").fill("Malory");
  await press(host, "Mute");
  await host.locator("#host-result.failed").waitFor();
  await host.getByLabel("Visitor").fill("mallory");
  await host.getByLabel("Mutes last").selectOption("1 day");
  await press(host, "Mute");
  await host.locator("#host-result.done").waitFor();
  await eventually(text(host, "#mutes"), /mallory\s+by a host\s+(1 d|24 h)/);
  await host.locator("#trial-nick").fill("mallory");
  await host.locator("#trial-message").fill("hello");
  await host.getByRole("button", { name: "Try" }).click();
  await eventually(text(host, "#trial-result"), /As the visitor\s+Refused by mute/);
});

test("through a freeze of Redis it admits doubt, and then recovers", async (t) => {
  const server = await redis(t);
  const node = await serve(t, "--redis", server.url);
  await (
    await speaker(node, "bob")
  )("before");
  const host = await open(t, browser, node.api);
  await eventually(text(host, "#host-messages"), /before/);
  server.child.kill("SIGSTOP");
  await press(host, "Close joining");
  await eventually(text(host, "#host-result"), /may or may not/);
  await eventually(text(host, "#host-messages"), /does not answer/);
  server.child.kill("SIGCONT");
  await eventually(text(host, "#host-messages"), /before/);
  await eventually(text(host, "#warnings"), "");
});

test("an earlier raid is listed with its accounts, and floods are found by sender", async (t) => {
  const node = await serve(t, "--no-chat", "--preset", "community");
  const raid = Array.from({ length: 31 }, (_, n) => ({
    nick: `raider${n}`,
    room: "a",
    message: "this room now belongs to our glorious army",
  }));
  const repeats = Array(2).fill({ nick: "ann", message: "is anybody here able to help me today" });
  await post(`${node.api}/v1/check/batch`, { messages: [...raid, ...repeats] });
  const host = await open(t, browser, node.api);
  await eventually(text(host, "#refusals"), /\d\d accounts[^]*raider30/);
  await host.getByLabel("Find a sender").fill("ann");
  await eventually(() => host.locator("#refusals tbody .name >> nth=0").innerText(), "ann");
  await eventually(() => host.locator("#refusals tbody tr").count(), 1);
});

test("at 390 px no button is cut off, and a long message does not bury the list", async (t) => {
  const node = await serve(t);
  await (
    await speaker(node, "W".repeat(32))
  )("a\n".repeat(900));
  const host = await open(t, browser, node.api, {
    viewport: { width: 390, height: 800 },
    isMobile: true,
  });
  assert.ok((await host.locator("#host-messages tbody tr").boundingBox()).height < 400);
  assert.deepEqual(await cutOff(host, "button"), []);
});

test("it works behind a plain proxy_pass, on a Cluster", async (t) => {
  const dir = scratch(t);
  const servers = [];
  for (const slots of [
    [0, 5461],
    [5461, 10922],
    [10922, 16384],
  ]) {
    const busPort = await freePort();
    const server = await redis(
      t,
      "--cluster-enabled",
      "yes",
      "--cluster-port",
      busPort,
      "--cluster-config-file",
      `${dir}/${busPort}`,
    );
    await server.ask(`CLUSTER ADDSLOTSRANGE ${slots[0]} ${slots[1] - 1}`);
    await servers[0]?.ask(`CLUSTER MEET 127.0.0.1 ${server.port} ${busPort}`);
    servers.push(server);
  }
  for (const server of servers) await eventually(() => server.ask("CLUSTER INFO"), /state:ok/);
  const node = await serve(t, "--redis", servers[0].url.replace("redis:", "redis+cluster:"));
  const port = await freePort();
  await nginx(
    t,
    dir,
    port,
    `server { listen 127.0.0.1:${port}; location / { proxy_pass ${node.api}; } }`,
  );
  const bob = await speaker(node, "bob");
  await bob("abuse");
  const host = await open(t, browser, `http://console.test:${port}/`);
  await host.locator("#host-messages").getByRole("button", { name: "Mute" }).click();
  await eventually(text(host, "#host-result"), "bob is muted.");
  await press(host, "Delete");
  await eventually(() => history(node), []);
  assert.equal(await bob("more"), 429);
});
