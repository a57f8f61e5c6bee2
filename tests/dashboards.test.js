import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { after, test } from "node:test";

import { MARKUP, PROGRAM, assertAccessible, assertNoMarkupRan, enter, eventually, launch, open, post, redis, scratch, send, serve, shown, type } from "./support.js";

const browser = await launch();
after(() => browser.close());

const text = (page, selector) => () => page.locator(selector).innerText();

/** Whether a chart has any pixel in the colour of refusals. */
const drawsRefusals = (page, id) => () =>
  page.locator(`#${id} canvas`).evaluate((canvas) => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.join().includes("217,115,13,255"));

function report(t, rows) {
  const out = `${scratch(t)}/report.html`;
  execFileSync(PROGRAM, ["replay", "-", "--html", out], { input: rows.map((row) => JSON.stringify(row)).join("\n") });
  return open(t, browser, `file://${out}`);
}

test("the report draws its charts and shows markup and invisible characters as text", async (t) => {
  const page = await report(t, ["", "\u034f", " "].map((tail, index) => ({ ts: 1768654680 + index * 20, nick: "<b>ann</b>", message: `<!--${MARKUP}${tail}` })));
  assert.match(await text(page, "#figures")(), /Messages\s+3\s+Refused\s+2/);
  assert.ok((await text(page, "#examples")()).includes(MARKUP));
  assert.deepEqual(await page.locator("#examples mark").allTextContents(), ["⟨U+034F⟩", "␣"]);
  await eventually(drawsRefusals(page, "traffic"), true);
  await eventually(drawsRefusals(page, "gaps"), true);
  await assertNoMarkupRan(page);
  await assertAccessible(page);
});

test("the report of an empty log says that nothing was refused", async (t) => {
  assert.equal(await text(await report(t, []), "#rules")(), "Nothing was refused.");
});

test("behind its token, the console shows a flood as one row and tries a message", async (t) => {
  const policy = `${scratch(t)}/policy.toml`;
  writeFileSync(policy, "slow = { messages = 1, window = '1m', shadow = true }");
  const node = await serve(t, "--no-chat", "--api-token", "sesame", "--policy", policy);
  const check = async (nick, message) => (await post(`${node.api}/v1/check`, { nick, message }, { authorization: "Bearer sesame" })).json();
  const page = await open(t, browser, node.api, { httpCredentials: { username: "", password: "sesame" } });
  await eventually(text(page, "#policy"), /window = "120s"/);
  for (let copy = 0; copy < 8; copy++) await check("<b>ann</b>", MARKUP);
  await eventually(text(page, "#refusals"), /slow, on trial\s+7[^]*repeat\s+7\s+<b>ann<\/b>/);
  assert.equal(await page.locator("#refusals tbody tr").count(), 2);
  await eventually(drawsRefusals(page, "traffic"), true);

  await page.locator("#trial-message").fill("gg  wp\u034f");
  await page.getByRole("button", { name: "Try" }).click();
  await eventually(text(page, "#trial-result"), /Allowed[^]*⟨U\+034F⟩[^]*\(visible\)\s+gg wp\s/);
  assert.deepEqual(await check("ann", "gg wp"), { allowed: true });
  await page.getByText("POST /v1/check/batch").click();
  await page.getByText("Up to 1,000 messages.").waitFor();
  assert.equal(await page.locator("#host").isVisible(), false);
  await assertNoMarkupRan(page);
  await assertAccessible(page);
});

test("the host's actions on one node hold on another", async (t) => {
  const { url } = await redis(t);
  const [hosts, visitors] = [await serve(t, "--redis", url), await serve(t, "--redis", url)];
  const [host, ann] = [await open(t, browser, hosts.api), await enter(await open(t, browser, visitors.chat), "<b>Ann</b>")];
  const click = (name, within = "#host") => host.locator(within).getByRole("button", { name, exact: true }).click();
  await send(ann, MARKUP);
  await click("Mute", "#host-messages");
  await eventually(text(host, "#mutes"), /<b>Ann<\/b>\s+every room\s+10 min/);
  await assertNoMarkupRan(host);
  await assertAccessible(host);
  await type(ann, "sorry");
  await ann.locator("#reminder").getByText("You are muted").waitFor();

  await click("Delete");
  await eventually(() => shown(ann), []);
  await click("Unmute");
  await eventually(text(host, "#mutes"), "Nobody.");
  await send(ann, "sorry");

  await click("Close joining");
  await eventually(text(host, "#joining"), "Open joining");
  await host.getByLabel("Visitor").fill("<b>ann</b>");
  await click("Free nickname");
  await eventually(text(host, "#host-result"), /nickname is free/);
  await type(ann, "still here?");
  await ann.getByRole("button", { name: "Join" }).click();
  await ann.getByText("The host has closed joining.").waitFor();
});
