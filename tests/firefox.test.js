// Playwright drives only its own build of Firefox, so this uses Puppeteer.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

import puppeteer from "puppeteer-core";

import { eventually, serve } from "./support.js";

test("joining, posting and the countdown work in Firefox", async (t) => {
  const node = await serve(t, "--window", "6s");
  const name = process.env.FIREFOX ?? "firefox-esr";
  const executablePath = execFileSync("which", [name], { encoding: "utf8" }).trim();
  const browser = await puppeteer.launch({ browser: "firefox", executablePath });
  t.after(() => browser.close());
  const page = await browser.newPage();
  const texts = (selector) => page.$$eval(selector, (all) => all.map((it) => it.textContent));
  const say = async (selector, text) => {
    await (await page.waitForSelector(selector, { visible: true })).type(text);
    await page.keyboard.press("Enter");
  };

  await page.goto(node.chat);
  await say("#nick", "ann");
  await say("#draft", "hello");
  await eventually(() => texts("#log .said"), ["hello"]);
  await say("#draft", "hello");
  await eventually(async () => (await texts("#countdown"))[0], /Send it in [1-6] s/);
  await eventually(() => texts("#reason"), ["You can send it now."]);
  assert.equal(await page.$eval("#draft", (it) => it.value), "hello");
  await page.keyboard.press("Enter");
  await eventually(() => texts("#log .said"), ["hello", "hello"]);
});
