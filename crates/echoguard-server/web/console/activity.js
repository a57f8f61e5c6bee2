// This node's figures, chart, floods and policy.

import {
  count,
  figures,
  policyTables,
  ruleTag,
  said,
  table,
  trafficChart,
} from "../shared/dashboard.js";
import { element, part } from "../shared/dom.js";
import { clock, view } from "./polling.js";

/**
 * @typedef {object} Flood
 * @property {string} source
 * @property {string} rule
 * @property {boolean} shadow
 * @property {number} refused
 * @property {number} last
 * @property {string} space
 * @property {string} room
 * @property {string[]} nicks
 * @property {string} excerpt
 * @typedef {object} State
 * @property {number} time
 * @property {number} allowed
 * @property {number} refused
 * @property {number} windows
 * @property {number | null} viewers
 * @property {{store: string, state: string, warnings: string[]}} status
 * @property {string} policy
 * @property {Flood[]} floods
 */

const SECONDS_SHOWN = 120;

const drawTraffic = trafficChart(part("traffic"), SECONDS_SHOWN);
/** @type {{time: number, allowed: number, refused: number}[]} Only what this page has seen. */
const points = [];
/** @type {State | undefined} */
let previous;

/** @type {(warnings: string[]) => void} */
export const showWarnings = view(part("warnings"), (warnings) =>
  warnings.map((warning) => element("p", { class: "warning" }, warning)),
);

const showPolicy = view(part("policy"), policyTables);

/** @type {(floods: Flood[]) => void} */
const showFloods = view(part("refusals"), (floods) => {
  const rows = floods.map((flood) => {
    const way = flood.source === "chat" ? ["chat room"] : ["API", flood.space];
    const where = said([...way, flood.room].filter(Boolean).join(": "), "name quiet");
    const rule = ruleTag(flood.rule, flood.shadow);
    return [
      clock(flood.last),
      rule,
      flood.refused,
      senders(flood.nicks),
      where,
      said(flood.excerpt),
    ];
  });
  return [table(["Latest", "Rule", "Count", "Senders", "Where", "Latest message"], rows, "None.")];
});

/**
 * @param {string[]} nicks
 * @returns {HTMLElement}
 */
function senders(nicks) {
  if (nicks.length === 1) return said(nicks[0], "name");
  const names = nicks.map((nick) => said(nick, "name"));
  const heading = element("small", { class: "quiet" }, `${nicks.length} accounts`);
  return element("div", { class: "accounts", tabindex: "0" }, heading, ...names);
}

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
  showFloods(state.floods);
  showPolicy(state.policy);

  const before = previous ?? state;
  const seconds = Math.max(Math.round((state.time - before.time) / 1000), 1);
  /** @param {"allowed" | "refused"} key A restart sets it back. */
  const rate = (key) => Math.max(state[key] - before[key], 0) / seconds;
  points.push({ time: state.time, allowed: rate("allowed"), refused: rate("refused") });
  if (points.length > SECONDS_SHOWN) points.shift();
  previous = state;
  drawTraffic(
    points.map((it) => clock(it.time)),
    points.map((it) => it.allowed),
    points.map((it) => it.refused),
  );
}
