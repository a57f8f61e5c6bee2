// This node's figures, chart, refusals and policy.

import { count, figures, policyTables, ruleTag, said, table, trafficChart } from "../shared/dashboard.js";
import { element, part } from "../shared/dom.js";
import { clock, view } from "./polling.js";

/**
 * @typedef {{source: string, rule: string, shadow: boolean, count: number, time: number, room: string, nick: string, excerpt: string}} Refusal
 * @typedef {{store: string, state: string, warnings: string[]}} Status
 * @typedef {{time: number, allowed: number, refused: number, windows: number, viewers: number | null, status: Status, policy: string, refusals: Refusal[]}} State
 */

const SECONDS_SHOWN = 120;

const drawTraffic = trafficChart(part("traffic"));
const points = Array.from({ length: SECONDS_SHOWN }, (_, place) => ({ time: Date.now() - (SECONDS_SHOWN - place) * 1000, allowed: 0, refused: 0 }));
/** @type {State | undefined} */
let previous;

/** @type {(warnings: string[]) => void} */
export const showWarnings = view(part("warnings"), (warnings) => warnings.map((warning) => element("p", { class: "warning" }, warning)));

const showPolicy = view(part("policy"), policyTables);

/** @type {(refusals: Refusal[]) => void} */
const showRefusals = view(part("refusals"), (refusals) => {
  const rows = refusals.map((it) => [
    clock(it.time), ruleTag(it.rule, it.shadow), it.count, said(it.nick, "name"),
    said([it.source === "chat" ? "chat room" : "API", it.room].filter(Boolean).join(": "), "name quiet"), said(it.excerpt),
  ]);
  return [table(["Latest", "Rule", "Count", "Sender", "Where", "Message"], rows, "None since this console was opened.")];
});

/**
 * @param {State} state
 * @returns {void}
 */
export function showActivity(state) {
  const isShared = state.status.store === "redis";
  /** @type {[string, string, string?][]} */
  const tiles = [
    ["Allowed", count(state.allowed)],
    ["Refused", count(state.refused)],
    ["Open windows", count(state.windows), isShared ? "begun through this node" : ""],
    ["Store", isShared ? "Redis" : "Embedded", state.status.state],
  ];
  if (state.viewers !== null) tiles.push(["Viewers", count(state.viewers)]);
  part("figures").replaceChildren(figures(tiles));
  showWarnings(state.status.warnings);
  showRefusals(state.refusals);
  showPolicy(state.policy);

  const before = previous ?? state;
  const seconds = Math.max(Math.round((state.time - before.time) / 1000), 1);
  /** @param {"allowed" | "refused"} key A restart sets it back. */
  const rate = (key) => Math.max(state[key] - before[key], 0) / seconds;
  points.push({ time: state.time, allowed: rate("allowed"), refused: rate("refused") });
  points.shift();
  previous = state;
  drawTraffic(points.map((it) => clock(it.time)), points.map((it) => it.allowed), points.map((it) => it.refused));
}
