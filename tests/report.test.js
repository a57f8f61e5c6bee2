import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, test } from "node:test";

import {
  MARKUP,
  PROGRAM,
  assertAccessible,
  assertNoMarkupRan,
  cutOff,
  drawsRefusals,
  eventually,
  launch,
  open,
  policyFile,
  scratch,
  text,
} from "./support.js";

const browser = await launch();
after(() => browser.close());

const START = 1768654680;
const copies = (count, nick, message) =>
  Array.from({ length: count }, (_, n) => ({ ts: START + n, nick, message }));

function report(t, rows, flags = [], options = {}) {
  const out = `${scratch(t)}/report.html`;
  execFileSync(PROGRAM, ["replay", "-", "--html", out, ...flags], {
    input: rows.map((row) => JSON.stringify(row)).join("\n"),
  });
  return open(t, browser, `file://${out}`, options);
}

test("the report draws its charts and shows markup and invisible characters as text", async (t) => {
  const page = await report(
    t,
    ["", "\u034f", " "].map((tail, index) => ({
      ts: 1768654680 + index * 20,
      nick: "<b>ann</b>",
      message: `<!--${MARKUP}${tail}`,
    })),
  );
  assert.match(await text(page, "#figures")(), /Messages\s+3\s+Refused\s+2/);
  await page.locator(".flood summary").click();
  await page.getByText("What it repeats").waitFor();
  assert.ok((await text(page, "#floods")()).includes(MARKUP));
  assert.deepEqual(await page.locator(".refused mark").allTextContents(), ["⟨U+034F⟩", "␣"]);
  await eventually(drawsRefusals(page, "traffic"), true);
  await eventually(drawsRefusals(page, "gaps"), true);
  await assertNoMarkupRan(page);
  await assertAccessible(page);
});

test("the report of an empty log says so", async (t) => {
  assert.equal(await text(await report(t, []), "#rules")(), "The log has no messages.");
});

test("100,000 refusals are all there, by rule, sender and text", async (t) => {
  const floods = Array.from({ length: 25_000 }, (_, n) =>
    copies(5, `user${n}`, `text number ${n}.`),
  );
  const page = await report(t, floods.flat());
  await eventually(text(page, "#found"), "Messages: 100,000. Floods: 25,000.");
  assert.equal(await page.locator(".flood").count(), 50);
  await page.getByLabel("Sender", { exact: true }).fill("user2499");
  await eventually(text(page, "#found"), "Messages: 44. Floods: 11.");
  await page.getByLabel("Text", { exact: true }).fill("number 24995");
  await page.locator("#rule-filter").selectOption("repeat");
  await eventually(text(page, "#found"), "Messages: 4. Floods: 1.");
});

test("with every rule in shadow it shows what they would refuse", async (t) => {
  const page = await report(t, copies(3, "ann", "hello"), [
    "--policy",
    policyFile(t, "repeat.shadow = true"),
  ]);
  assert.match(await text(page, "#rules")(), /repeat, in shadow[^]*2/);
  assert.doesNotMatch(await text(page, "main")(), /Nothing was refused/);
});

test("it names the policy and the columns, and warns of times in whole minutes", async (t) => {
  const rows = Array.from({ length: 200 }, (_, n) => ({
    when: START + 60 * (n >> 2),
    user: "ann",
    text: `${n % 7}`,
  }));
  const page = await report(t, rows, ["--preset", "live", "--time-column", "when"]);
  assert.match(await text(page, "header")(), /the preset live[^]*“when”[^]*“user”/);
  assert.match(await text(page, "#figures")(), /whole minutes/);
});

test("it tells two senders of one name apart", async (t) => {
  const rows = ["11", "22"].flatMap((id) =>
    copies(2, "ann", "hi").map(({ ts, message }) => ({ ts, message, author: { id, name: "ann" } })),
  );
  assert.match(await text(await report(t, rows), "#senders")(), /ann.*(11|22)[^]*ann.*(11|22)/);
});

test("nothing is cut off at 360 px or in print", async (t) => {
  const rows = copies(300, "W".repeat(40), `${"x".repeat(200)} and the end`);
  const phone = await report(t, rows, [], { viewport: { width: 360, height: 700 } });
  await phone.locator(".flood summary").first().click();
  assert.deepEqual(await cutOff(phone, ".said, canvas, td"), []);

  // Printing lays the page out again at the paper's width, and runs no script in between.
  const paper = await report(t, rows, [], { viewport: { width: 1400, height: 900 } });
  await paper.emulateMedia({ media: "print" });
  const overflow = await paper.locator("#traffic canvas").evaluate((canvas) => {
    canvas.ownerDocument.body.style.width = "700px";
    return canvas.getBoundingClientRect().right - 700;
  });
  assert.ok(overflow <= 0, `${overflow} px are cut off`);
});

test("with scripts off it says why it is empty", async (t) => {
  const page = await report(t, [], [], { javaScriptEnabled: false });
  assert.ok((await page.locator("noscript").boundingBox()).height > 0);
});

test("each row of the window table is what a run with that window refuses", async (t) => {
  const rows = Array.from({ length: 300 }, (_, n) => ({
    ts: START + n * 7,
    nick: `u${n % 2}`,
    message: `${n % 3}`,
  }));
  const flags = ["--policy", policyFile(t, "repeat.copies = 2\nexempt.messages = ['0']")];
  const table = await text(await report(t, rows, flags), "#windows")();
  const input = rows.map((row) => JSON.stringify(row)).join("\n");
  for (const [window, label] of [
    ["2m", "this policy\\)"],
    ["5m", "5 min"],
  ]) {
    const { refused } = JSON.parse(
      execFileSync(PROGRAM, ["replay", "-", "--json", "--window", window, ...flags], { input }),
    );
    assert.match(table, RegExp(`${label}\\s+${refused}\\s`));
  }
});
