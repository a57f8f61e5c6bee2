import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as pause } from "node:timers/promises";

import axe from "axe-core";
import { chromium } from "playwright-core";

export const TARGET = resolve(process.env.CARGO_TARGET_DIR ?? "target");
export const PROGRAM = process.env.ECHOGUARD ?? join(TARGET, "debug/echoguard");
export const MARKUP = '</script><img src=x onerror="window.hacked=1"><b>bold</b>';

export function scratch(t) {
  const dir = mkdtempSync(join(tmpdir(), "echoguard-"));
  t.after(() => rmSync(dir, { recursive: true, force: true, maxRetries: 5 }));
  return dir;
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Starts a process that ends with the test, and waits until it listens. */
export async function start(t, port, command, args, env = {}) {
  const child = spawn(command, args.map(String), {
    env: { ...process.env, ...env },
    stdio: ["ignore", "ignore", "pipe"],
  });
  let log = "";
  child.stderr.on("data", (text) => (log += text));
  await once(child, "spawn");
  const ended = once(child, "exit");
  const stop = (signal = "SIGKILL") => (child.kill(signal), ended);
  t.after(() => stop());
  for (let tries = 0; ; tries++) {
    const socket = connect(port, "127.0.0.1");
    if (
      await once(socket, "connect").then(
        () => socket.destroy(),
        () => false,
      )
    )
      return { stop, child };
    assert.ok(child.exitCode === null && tries < 600, `${command} does not start: ${log}`);
    await pause(50);
  }
}

export async function redis(t, ...flags) {
  const port = await freePort();
  const server = await start(t, port, process.env.REDIS_SERVER ?? "redis-server", [
    "--port",
    port,
    "--bind",
    "127.0.0.1",
    "--save",
    "",
    ...flags,
  ]);
  const ask = async (command) => {
    const socket = connect(port, "127.0.0.1");
    socket.write(`${command}\r\n`);
    const [reply] = await once(socket, "data");
    socket.destroy();
    return String(reply);
  };
  return { ...server, ask, port, url: `redis://127.0.0.1:${port}` };
}

export async function serve(t, ...flags) {
  const [port, apiPort] = [await freePort(), await freePort()];
  const args = [
    "serve",
    "--listen",
    `127.0.0.1:${port}`,
    "--api-listen",
    `127.0.0.1:${apiPort}`,
    "--data-dir",
    scratch(t),
    ...flags,
  ];
  const node = { port, chat: `http://127.0.0.1:${port}`, api: `http://127.0.0.1:${apiPort}` };
  node.start = async (...more) =>
    Object.assign(node, await start(t, apiPort, PROGRAM, [...args, ...more]));
  return node.start();
}

/** Runs nginx with one site, which listens on `port`. */
export function nginx(t, dir, port, site) {
  const folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    .map((name) => `${name}_temp_path ${dir};`)
    .join("");
  writeFileSync(
    `${dir}/nginx.conf`,
    `daemon off; master_process off; pid ${dir}/pid; events {}
    http { access_log off; ${folders}\n${site} }`,
  );
  return start(t, port, "nginx", ["-e", "stderr", "-c", `${dir}/nginx.conf`]);
}

export function policyFile(t, toml) {
  const path = join(scratch(t), "policy.toml");
  writeFileSync(path, toml);
  return path;
}

export function post(url, body, headers = {}) {
  return fetch(url, { method: "POST", body: JSON.stringify(body), headers });
}

/** A visitor with no browser. Returns the function by which they talk. */
export async function speaker(node, nick, room = "lobby") {
  const cookie = (await post(`${node.chat}/chat/join`, { nick })).headers
    .get("set-cookie")
    .split(";")[0];
  return async (message, at = node) =>
    (await post(`${at.chat}/chat/rooms/${room}/messages`, { message }, { cookie })).status;
}

/** Names under `.test` lead to loopback. */
export function launch() {
  const executablePath =
    process.env.CHROMIUM ??
    execFileSync("sh", ["-c", "command -v chromium || command -v chromium-browser"], {
      encoding: "utf8",
    }).trim();
  return chromium.launch({
    executablePath,
    args: ["--host-resolver-rules=MAP *.test 127.0.0.1", "--no-proxy-server"],
  });
}

/** Opens a page. The test fails if it throws, breaks its security policy or loads elsewhere. */
export async function open(t, browser, url, options = {}) {
  const context = await browser.newContext({ locale: "en-GB", ...options });
  const page = await context.newPage();
  const faults = [];
  page.setDefaultTimeout(20_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.questions = [];
  page.on("dialog", (dialog) => {
    (dialog.type() === "confirm" ? page.questions : faults).push(dialog.message());
    dialog.accept();
  });
  page.on(
    "console",
    (line) => line.text().includes("Content Security Policy") && faults.push(line.text()),
  );
  page.on(
    "request",
    (request) => new URL(request.url()).host !== new URL(url).host && faults.push(request.url()),
  );
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  return page;
}

export async function enter(page, nick) {
  await page.locator("#nick").fill(nick);
  await page.locator("#nick").press("Enter");
  await page.locator("#draft").waitFor();
  return page;
}

/** Gives a function that opens a node's room and joins it. */
export const visitorIn = (browser) => async (t, node, nick, options) =>
  enter(await open(t, browser, node.chat, options), nick);

export async function type(page, text) {
  await page.locator("#draft").fill(text);
  await page.locator("#draft").press("Enter");
}

/** Waits until `read` gives the expected value. */
export async function eventually(read, expected) {
  for (let tries = 0; ; tries++) {
    try {
      return (expected instanceof RegExp ? assert.match : assert.deepEqual)(await read(), expected);
    } catch (error) {
      if (tries === 400) throw error;
      await pause(50);
    }
  }
}

export const text = (page, selector) => () => page.locator(selector).innerText();

/** Whether a chart has any pixel in the colour of refusals. */
export const drawsRefusals = (page, id) => () =>
  page
    .locator(`#${id} canvas`)
    .evaluate((canvas) =>
      canvas
        .getContext("2d")
        .getImageData(0, 0, canvas.width, canvas.height)
        .data.join()
        .includes("217,115,13,255"),
    );

/** The visible elements among these that reach past the right edge of the page or of a box. */
export function cutOff(page, selector) {
  return page.locator(selector).evaluateAll((all) =>
    all
      .filter((it) => {
        const box = it.closest("section, body").getBoundingClientRect();
        const edge = Math.min(box.right, it.ownerDocument.documentElement.clientWidth);
        return it.getBoundingClientRect().right > edge + 1;
      })
      .map((it) => it.outerHTML),
  );
}

export const shown = (page) => page.locator("#log .said").allTextContents();

/** Types a message that the room must accept. */
export async function send(page, text) {
  await type(page, text);
  await eventually(() => page.locator("#draft").inputValue(), "");
}

export async function assertAccessible(page) {
  await page.evaluate(axe.source);
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate("axe.run()");
    const serious = violations.filter(
      ({ impact }) => impact === "serious" || impact === "critical",
    );
    assert.deepEqual(
      serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
      [],
    );
  }
}

export async function assertNoMarkupRan(page) {
  assert.deepEqual(
    [await page.evaluate("window.hacked"), await page.locator("b, img[src=x]").count()],
    [undefined, 0],
  );
}
