import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { after, test } from "node:test";

import {
  MARKUP,
  assertAccessible,
  assertNoMarkupRan,
  enter,
  eventually,
  freePort,
  launch,
  open,
  post,
  redis,
  scratch,
  send,
  serve,
  shown,
  speaker,
  nginx,
  type,
  visitorIn,
} from "./support.js";

const browser = await launch();
after(() => browser.close());

const visitor = visitorIn(browser);
const reminder = (page) => () => page.locator("#reminder").innerText();
const draft = (page) => page.locator("#draft").inputValue();

test("two visitors on two nodes see each other, and markup stays text", async (t) => {
  const { url } = await redis(t);
  const [one, other] = [await serve(t, "--redis", url), await serve(t, "--redis", url)];
  const [ann, bob] = [await visitor(t, one, "<b>ann</b>"), await visitor(t, other, "青南")];
  await send(ann, MARKUP);
  await send(bob, "你好");
  for (const page of [ann, bob]) {
    await eventually(() => shown(page), [MARKUP, "你好"]);
    assert.deepEqual(await page.locator("#log bdi").allTextContents(), ["<b>ann</b>", "青南"]);
    await assertNoMarkupRan(page);
  }
});

test("a repeat keeps its draft, counts down, and goes through at zero", async (t) => {
  const page = await visitor(t, await serve(t, "--window", "6s"), "ann");
  await send(page, "hello");
  await type(page, "hello");
  await eventually(reminder(page), /You just said that\. Send it in [3-6] s/);
  const announced = await page.locator("#announcement").textContent();
  await eventually(reminder(page), /Send it in [12] s/);
  assert.equal(await page.locator("#announcement").textContent(), announced);
  await eventually(reminder(page), "You can send it now.");
  assert.deepEqual([await draft(page), await shown(page)], ["hello", ["hello"]]);
  await page.keyboard.press("Enter");
  await eventually(() => shown(page), ["hello", "hello"]);
});

test("after a repeat, a changed text is sent at once", async (t) => {
  const page = await visitor(t, await serve(t), "ann");
  await send(page, "hello");
  await type(page, "hello");
  await page.locator("#reminder").waitFor();
  await assertAccessible(page);
  await page.keyboard.type(" again");
  assert.equal(await page.locator("#reminder").isVisible(), false);
  await page.keyboard.press("Enter");
  await eventually(() => shown(page), ["hello", "hello again"]);
});

test("each rule is explained in both languages", async (t) => {
  const policy = `${scratch(t)}/policy.toml`;
  writeFileSync(
    policy,
    "similar.copies = 1\nraid.senders = 1\nslow = { messages = 2, window = '2m' }",
  );
  const node = await serve(t, "--policy", policy);
  const page = await open(t, browser, node.chat, { locale: "zh-CN" });
  await page.getByLabel("昵称").waitFor();
  await assertAccessible(page);
  await enter(page, "小满");
  const explains = async (text, chinese, english) => {
    await type(page, text);
    await eventually(reminder(page), new RegExp(`${chinese}.*\\d+ 秒后`));
    await page.getByRole("button", { name: "English" }).click();
    await eventually(reminder(page), new RegExp(`${english}.*\\d+ s`));
    await page.getByRole("button", { name: "中文" }).click();
  };
  await send(page, "visit my little shop for the best prices");
  await explains("visit my little shop for the best prices", "刚刚发过了", "just said that");
  await explains("visit my little shop for the best prices 2", "很相似", "much like");
  await (
    await speaker(node, "bob")
  )("everybody paste this very line");
  await explains("everybody paste this very line", "很多人", "Many people");
  await send(page, "two");
  await explains("three", "有点快", "quickly");
  await post(`${node.api}/console/chat`, { action: "mute", nick: "小满", seconds: 170 });
  await explains("four", "禁言", "muted");

  await page.getByRole("button", { name: "English" }).click();
  await page.reload();
  await page.getByRole("button", { name: "Send" }).waitFor();
});

test("Enter does not send in the middle of a composition", async (t) => {
  const page = await visitor(t, await serve(t), "ann");
  const input = await page.context().newCDPSession(page);
  const pressEnter = (windowsVirtualKeyCode) =>
    input.send("Input.dispatchKeyEvent", {
      type: "rawKeyDown",
      key: "Enter",
      windowsVirtualKeyCode,
    });
  await input.send("Input.imeSetComposition", {
    text: "nihao",
    selectionStart: 5,
    selectionEnd: 5,
  });
  await pressEnter(13);
  await input.send("Input.insertText", { text: "你好" });
  await pressEnter(229);
  await page.keyboard.type("!");
  await page.keyboard.press("Enter");
  await eventually(() => shown(page), ["你好!"]);
});

test("after a restart the page says so and fills the gap", async (t) => {
  const { url } = await redis(t);
  const [node, other] = [await serve(t, "--redis", url), await serve(t, "--redis", url)];
  const [page, bob] = [await visitor(t, node, "ann"), await speaker(other, "bob")];
  await send(page, "before");
  await node.stop();
  await page.getByText("Reconnecting").waitFor();
  await type(page, "my draft");
  await eventually(reminder(page), /Cannot send/);
  await bob("missed one");
  await bob("missed two");
  await node.start();
  await page.getByText("Reconnecting").waitFor({ state: "hidden" });
  await page.keyboard.press("Enter");
  await eventually(() => shown(page), ["before", "missed one", "missed two", "my draft"]);
});

test("a page that was away while history was lost starts over", async (t) => {
  const server = await redis(t);
  const [node, other] = [
    await serve(t, "--redis", server.url),
    await serve(t, "--redis", server.url),
  ];
  const page = await visitor(t, node, "ann");
  await send(page, "lost");
  await eventually(() => shown(page), ["lost"]);
  await node.stop();
  await server.ask("FLUSHALL");
  const bob = await speaker(other, "bob");
  await bob("one");
  await bob("two");
  await node.start();
  await eventually(() => shown(page), ["one", "two"]);
});

test("without Redis the draft is kept", async (t) => {
  const server = await redis(t);
  const page = await visitor(t, await serve(t, "--redis", server.url), "ann");
  await server.stop();
  await type(page, "hello");
  await eventually(reminder(page), /Cannot send/);
  assert.equal(await draft(page), "hello");
});

test("older history comes on scrolling up, and news does not pull the reader down", async (t) => {
  const node = await serve(t, "--max-posts", "1000");
  const [bob, numbers] = [
    await speaker(node, "bob", "课堂"),
    Array.from({ length: 150 }, (_, number) => `line ${number}`),
  ];
  for (const text of numbers) await bob(text);
  const page = await open(t, browser, `${node.chat}/r/课堂`);
  await eventually(() => shown(page), numbers.slice(50));
  await page.locator("#scroller").press("Home");
  await eventually(() => shown(page), numbers);
  await bob("news");
  await page.getByRole("button", { name: "New messages" }).click();
  await eventually(
    async () => (await page.getByText("news", { exact: true }).boundingBox()).y < 720,
    true,
  );
});

test("on a phone, awkward text stays in its row", async (t) => {
  const node = await serve(t);
  const page = await visitor(t, node, "W".repeat(32), {
    viewport: { width: 360, height: 640 },
    isMobile: true,
  });
  for (const text of [
    "x".repeat(300),
    "\u202eمرحبا بالعالم",
    `z${"\u0301".repeat(300)}`,
    "a\n".repeat(200),
  ])
    await send(page, text);
  await eventually(() => page.locator(".row").count(), 4);
  const rows = await page
    .locator(".row")
    .evaluateAll((rows) => rows.map((row) => [row.scrollWidth <= 360, row.offsetHeight < 400]));
  assert.deepEqual(
    [rows.flat(), await page.evaluate("document.documentElement.scrollWidth")],
    [Array(8).fill(true), 360],
  );
  await assertAccessible(page);
});

test("a class gets in with its code, over plain HTTP at another name", async (t) => {
  const node = await serve(t, "--join-code", "owl", "--rooms", "class,help");
  const joins = await Promise.all(
    Array.from({ length: 60 }, (_, number) =>
      post(`${node.chat}/chat/join`, { nick: `pupil ${number}`, code: "owl" }),
    ),
  );
  assert.deepEqual(
    joins.map((reply) => reply.status),
    Array(60).fill(200),
  );
  const page = await open(t, browser, `http://classroom.test:${node.port}/`);
  await page.getByLabel("Join code").fill("owl");
  await page.getByLabel("Nickname").fill("Pupil 7");
  await page.keyboard.press("Enter");
  await page.getByText("is taken").waitFor();
  await send(await enter(page, "teacher"), "welcome");
  await eventually(() => shown(page), ["welcome"]);
  assert.deepEqual(
    [await page.evaluate("isSecureContext"), await page.getByRole("link").allTextContents()],
    [false, ["class", "help"]],
  );
  await page.getByRole("button", { name: "Leave" }).click();
  await eventually(() => shown(page), []);
});

test("it works behind the nginx example", async (t) => {
  const [node, dir, port] = [
    await serve(t, "--trusted-proxy", "127.0.0.1"),
    scratch(t),
    await freePort(),
  ];
  execFileSync(
    "openssl",
    [
      "req",
      "-x509",
      "-newkey",
      "rsa:2048",
      "-nodes",
      "-subj",
      "/CN=chat.test",
      "-keyout",
      "key.pem",
      "-out",
      "cert.pem",
    ],
    { cwd: dir, stdio: "ignore" },
  );
  const site = readFileSync("deploy/nginx.conf", "utf8")
    .replace("443", `127.0.0.1:${port}`)
    .replace("8080", node.port)
    .replaceAll("/etc/ssl/chat", dir);
  await nginx(t, dir, port, site);
  const page = await enter(
    await open(t, browser, `https://chat.test:${port}/`, { ignoreHTTPSErrors: true }),
    "ann",
  );
  await send(page, "over TLS");
  await eventually(() => shown(page), ["over TLS"]);
  assert.deepEqual(
    (await page.context().cookies()).map(({ secure, httpOnly }) => [secure, httpOnly]),
    [[true, true]],
  );
});
