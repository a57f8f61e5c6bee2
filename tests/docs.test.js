// The manual's programs print what their comments say. `py` marks a fragment, which is not run.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";

import { PROGRAM, TARGET, policyFile, redis } from "./support.js";

const manual = readdirSync("docs", { recursive: true }).filter((name) => name.endsWith(".md"));
const PAGES = ["README.md", "CHANGELOG.md", ...manual.map((name) => join("docs", name))];
const RUNNERS = {
  python: [`${TARGET}/venv/bin/python`, "-"],
  js: [process.execPath, "--input-type=module"],
};

for (const page of PAGES) {
  const text = readFileSync(page, "utf8");

  test(`the links of ${page} lead somewhere`, () => {
    for (const [, link] of text.matchAll(/\]\((?!https?:)([^)]+)\)/g)) {
      const [file, anchor] = link.split("#");
      const path = file ? join(dirname(page), file) : page;
      assert.ok(existsSync(path), link);
      if (anchor) {
        const headings = readFileSync(path, "utf8")
          .toLowerCase()
          .match(/(?<=^#+ ).*/gm);
        const anchors = headings.map((it) => it.replace(/[^\w -]/g, "").replaceAll(" ", "-"));
        assert.ok(anchors.includes(anchor), link);
      }
    }
  });

  for (const { 1: language, 2: code, index } of text.matchAll(/```(python|js)\n([^]*?)```/g)) {
    test(`the ${language} program at character ${index} of ${page}`, async (t) => {
      const input = code.replaceAll("redis://127.0.0.1", (await redis(t)).url);
      const [program, ...args] = RUNNERS[language];
      const printed = execFileSync(program, args, { input, encoding: "utf8" });
      const promised = [...code.matchAll(/^(?:print|console\.log)\(.*(?:#|\/\/) (.*)$/gm)];
      assert.equal(printed, promised.map(([, line]) => `${line}\n`).join(""));
    });
  }

  for (const { 1: input, index } of text.matchAll(/```toml\n([^]*?)```/g)) {
    test(`the policy at character ${index} of ${page}`, (t) => {
      const flags = ["policy", "--policy", policyFile(t, input)];
      assert.match(execFileSync(PROGRAM, flags, { encoding: "utf8" }), /\[repeat\]/);
    });
  }
}
