// The chat page with slow replies, lost replies, a dead socket, and a host at work.
import assert from "node:assert/strict";
import { after, test } from "node:test";

import {
  cutOff,
  enter,
  eventually,
  launch,
  open,
  policyFile,
  post,
  send,
  serve,
  shown,
  speaker,
  text,
  type,
  visitorIn,
} from "./support.js";

const browser = await launch();
after(() => browser.close());

const PHONE = { viewport: { width: 360, height: 640 }, isMobile: true };
const visitor = visitorIn(browser);
const reminder = (page) => text(page, "#reminder");
const draft = (page) => () => page.locator("#draft").inputValue();
const host = (node, action) => post(`${node.api}/console/chat`, action);
const loseReply = (page, path) =>
  page.route(path, (route) => route.fetch().then(() => route.abort()), { times: 1 });

/** Reloads the page with a first socket that opens and then says nothing. */
async function withDeadSocket(page) {
  const { promise: opened, resolve: open } = deferred();
  let sockets = 0;
  await page.routeWebSocket(/./, (socket) => (sockets++ ? socket.connectToServer() : open()));
  await page.reload();
  await opened;
  return page;
}

test("a mute follows the browser through leaving and a new name", async (t) => {
  const node = await serve(t);
  const page = await visitor(t, node, "mallory");
  await host(node, { action: "mute", nick: "mallory", seconds: 600 });
  await page.getByRole("button", { name: "Leave" }).click();
  await type(await enter(page, "angel"), "it is not me");
  await eventually(reminder(page), /You are muted/);
  assert.deepEqual(await shown(page), []);
});

test("after a restart with a join code, an open page asks for it", async (t) => {
  const node = await serve(t);
  const page = await visitor(t, node, "ann");
  await send(page, "secret");
  await node.stop();
  await node.start("--join-code", "owl");
  await page.getByLabel("Join code").fill("owl");
  await eventually(() => shown(page), []);
  await enter(page, "ann");
  await eventually(() => shown(page), ["secret"]);
});

test("the draft and its countdown outlast a reload, another room and a sleep", async (t) => {
  const node = await serve(t);
  const page = await visitor(t, node, "ann");
  await send(page, "hello");
  await type(page, "hello");
  await eventually(reminder(page), /You just said that/);
  await page.goto(`${node.chat}/r/other`);
  await eventually(draft(page), "");
  await page.goto(node.chat);
  await eventually(reminder(page), /Send it in 1[01]\d s/);
  assert.equal(await draft(page)(), "hello");
  await page.clock.setSystemTime(Date.now() + 80_000);
  await eventually(reminder(page), /Send it in [23]\d s/);
});

test("words typed while a send is under way are sent whole", async (t) => {
  const page = await visitor(t, await serve(t), "ann");
  const { promise: gate, resolve: letThrough } = deferred();
  await page.route("**/messages", async (route) =>
    route.fulfill({ response: await gate.then(() => route.fetch()) }),
  );
  await type(page, "no");
  await page.getByRole("button", { name: "Sending…" }).waitFor();
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.type("nothing works\n");
  letThrough();
  await eventually(() => shown(page), ["no", "nothing works"]);
  await eventually(draft(page), "");
});

function deferred() {
  let resolve;
  return { promise: new Promise((given) => (resolve = given)), resolve };
}

test("a post whose reply is lost counts as sent, and can be said afresh", async (t) => {
  const page = await visitor(t, await serve(t, "--window", "1ms"), "ann");
  await loseReply(page, "**/messages");
  await send(page, "ok");
  assert.equal(await page.locator("#reminder").isVisible(), false);
  await send(page, "ok");
  await eventually(() => shown(page), ["ok", "ok"]);
});

test("with the socket dead too, an edited retry does not post again", async (t) => {
  const node = await serve(t);
  const watcher = await open(t, browser, node.chat);
  const page = await withDeadSocket(await visitor(t, node, "ann"));
  await loseReply(page, "**/messages");
  await type(page, "once");
  await eventually(reminder(page), /Cannot send/);
  await page.keyboard.type("!\n");
  await eventually(reminder(page), /did get through/);
  assert.deepEqual([await shown(watcher), await draft(page)()], [["once"], "!"]);
});

test("on a dead socket a sent message still appears", async (t) => {
  const page = await withDeadSocket(await visitor(t, await serve(t), "ann"));
  await send(page, "hello");
  await page.locator("#log").getByText("hello").waitFor({ timeout: 10_000 });
});

test("a join whose reply is lost can be tried again", async (t) => {
  const node = await serve(t);
  const page = await open(t, browser, node.chat);
  const loseCookieToo = async (route) => {
    await post(route.request().url(), route.request().postDataJSON());
    await route.abort();
  };
  await page.route("**/join", loseCookieToo, { times: 1 });
  await page.locator("#nick").fill("ann");
  await page.keyboard.press("Enter");
  await page.getByText("Cannot reach the room").waitFor();
  await send(await enter(page, "ann"), "hello");
});

test("the page hears of a mute, an unmute and a freed name as they happen", async (t) => {
  const node = await serve(t);
  const page = await visitor(t, node, "ann");
  await send(page, "hello");
  await eventually(() => shown(page), ["hello"]);
  await host(node, { action: "mute", nick: "ann", seconds: 600 });
  await eventually(reminder(page), /You are muted/);
  const { mutes } = await (await fetch(`${node.api}/console/chat`)).json();
  await host(node, { action: "unmute", key: mutes[0].key });
  await eventually(reminder(page), "You can send it now.");
  await host(node, { action: "free", nick: "ann" });
  await page.getByText("has been freed").waitFor();
});

test("an earned mute shows its own length, and spread and wave are explained", async (t) => {
  const policy = policyFile(
    t,
    "spread.rooms = 1\nwave.senders = 1\nmute = { strikes = 2, durations = ['60s'] }",
  );
  const node = await serve(t, "--policy", policy);
  const advert = "our service brings real viewers to your channel within the hour";
  const [ann, bob] = [
    await visitor(t, node, "ann"),
    await visitor(t, node, "bob", { locale: "zh-CN" }),
  ];
  await send(ann, advert);
  await type(bob, advert);
  await eventually(reminder(bob), /其他新来的访客/);
  await ann.goto(`${node.chat}/r/other`);
  await type(ann, advert);
  await eventually(reminder(ann), /in other rooms/);
  await ann.goto(node.chat);
  await type(ann, advert);
  await eventually(reminder(ann), /You are muted.*(5\d|60) s/);
});

test("Leave asks, says when it fails, and clears every tab", async (t) => {
  const node = await serve(t);
  const page = await visitor(t, node, "ann");
  const tab = await page.context().newPage();
  await tab.goto(node.chat);
  await page.locator("#draft").fill("private");
  await page.route("**/leave", (route) => route.abort(), { times: 1 });
  await page.getByRole("button", { name: "Leave" }).click();
  await page.getByText("Could not leave").waitFor();
  await page.getByRole("button", { name: "Leave" }).click();
  await enter(page, "bob");
  assert.deepEqual([page.questions.length, await draft(page)()], [2, ""]);
  await eventually(text(tab, "#me"), "bob");
});

test("the view holds still through a deletion, full history and a banner", async (t) => {
  const node = await serve(t, "--max-posts", "10000", "--history", "100");
  const bob = await speaker(node, "bob");
  for (let line = 0; line < 100; line++) await bob(`line ${line}`);
  const page = await open(t, browser, node.chat);
  const line = page.getByText("line 50", { exact: true });
  await line.evaluate((it) => it.scrollIntoView({ block: "center" }));
  const top = async () => Math.round((await line.boundingBox()).y);
  const before = await top();
  await host(node, { action: "delete", room: "lobby", seq: 21 });
  await page.getByText("line 20", { exact: true }).waitFor({ state: "detached" });
  for (let more = 0; more < 5; more++) await bob(`more ${more}`);
  await page.getByText("more 4").waitFor();
  await node.stop();
  await page.getByText("Reconnecting").waitFor();
  assert.ok(Math.abs((await top()) - before) <= 1);
});

test("on a phone the countdown, a cut message and the room's tab are all in sight", async (t) => {
  const rooms = Array.from({ length: 12 }, (_, n) => `room-${n}`);
  const node = await serve(t, "--rooms", rooms.join(), "--max-posts", "1000");
  const bob = await speaker(node, "bob", "room-11");
  for (let line = 0; line < 30; line++) await bob(`line ${line}`);
  const page = await enter(await open(t, browser, `${node.chat}/r/room-11`, PHONE), "ann");
  assert.deepEqual(await cutOff(page, "[aria-current]"), []);
  const long = `${"a\n".repeat(20)}end`;
  await send(page, long);
  await page.getByRole("button", { name: "Show all" }).click();
  await type(page, long);
  await eventually(reminder(page), /You just said that/);
  await page.locator("#scroller").evaluate((it) => it.scrollTo(0, 0));
  await bob("news");
  await page.locator("#newer").waitFor();
  const [button, countdown] = [
    await page.locator("#newer").boundingBox(),
    await page.locator("#reminder").boundingBox(),
  ];
  assert.ok(button.y + button.height <= countdown.y);
});

test("a message in the same frame as a scroll up leaves the reader there", async (t) => {
  const node = await serve(t, "--max-posts", "1000");
  const bob = await speaker(node, "bob", "lobby");
  for (let line = 0; line < 60; line++) await bob(`line ${line}`);
  const page = await open(t, browser, node.chat, PHONE);
  await page.addInitScript(() => {
    const { document } = globalThis;
    globalThis.WebSocket = class extends WebSocket {
      constructor(...parts) {
        super(...parts);
        this.addEventListener("message", ({ data }) => {
          if (data.includes("news")) document.querySelector("#scroller").scrollBy(0, -500);
        });
      }
    };
  });
  await page.reload();
  await enter(page, "ann");
  await bob("news");
  await page.locator("#newer").waitFor();
});

test("a new day is marked, and a mistyped address gets a page", async (t) => {
  const node = await serve(t);
  const messages = [0, 1, 86_400_000].map((after, n) => ({
    seq: n + 1,
    nick: "bob",
    message: `${n}`,
    time: 1768654680000 + after,
  }));
  const page = await open(t, browser, `${node.chat}/r/class/`);
  await page.getByRole("heading", { name: "# class" }).waitFor();
  await page.goto(`${node.chat}/nothing/here`);
  await page.getByText("There is no such room.").waitFor();
  const days = await page.evaluate(async (messages) => {
    const { markDays, newRow } = await import("/assets/chat/rows.js");
    const rows = messages.map(newRow);
    markDays(rows);
    return rows.map((row) => row.classList.contains("opens-day"));
  }, messages);
  assert.deepEqual(days, [true, false, true]);
});
