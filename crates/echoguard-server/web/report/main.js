// report.rs joins this to the modules that it imports, so each import stays on one line.

import { barChart, count, duration, figures, policyTables, ruleTag, said, table, trafficChart } from "../shared/dashboard.js";
import { element, part } from "../shared/dom.js";

/**
 * @typedef {{line: number, time: number, nick: string, message: string}} Quote
 * @typedef {object} Summary
 * @property {number} messages
 * @property {number} refused
 * @property {Record<string, number>} by_rule
 * @property {Record<string, number>} shadow
 * @property {number} mutes_started
 * @property {number} senders_refused
 * @property {number} service_notices
 * @property {number} bad_rows
 * @property {number | null} first
 * @property {number | null} last
 * @property {{time: number, messages: number, refused: number} | null} busiest_minute
 * @property {(Quote & {refused: number})[]} top_senders
 * @property {(Quote & {refused: number})[]} top_texts
 * @property {{rule: string, shadow: boolean, refused: Quote, earlier: Quote}[]} examples
 * @typedef {{step_seconds: number, times: number[], allowed: number[], refused: number[], gap_seconds: number, gaps: number[], window_seconds: number}} Charts
 */

/** @type {{title: string, summary: Summary, charts: Charts, policy: string}} */
const { title, summary, charts, policy } = JSON.parse(part("data").textContent ?? "");
const NOTHING = "Nothing was refused.";
/** @type {Record<string, string>} */
const MEANINGS = {
  repeat: "the same text from the same sender",
  similar: "one sender's variations on a text",
  raid: "one text from many senders",
  slow: "too many messages from one sender",
  mute: "sent during a mute",
};

/**
 * @param {number} number
 * @param {number} [whole]
 * @returns {string}
 */
function share(number, whole = summary.messages) {
  return `${((100 * number) / Math.max(whole, 1)).toFixed(whole === summary.messages ? 2 : 0)}%`;
}

/**
 * @param {number} time
 * @returns {string} Such as `2026-01-17 12:58:00`, in UTC.
 */
function stamp(time) {
  return new Date(time).toISOString().slice(0, 19).replace("T", " ");
}

/** @returns {void} */
function showTotals() {
  const { first, last, busiest_minute: busiest } = summary;
  document.title = `${title} · echoguard replay`;
  part("title").textContent = `What the policy would do to ${title}`;
  if (first !== null && last !== null) part("period").textContent = `${stamp(first).slice(0, 16)} to ${stamp(last).slice(0, 16)} UTC`;
  part("figures").append(figures([
    ["Messages", count(summary.messages), summary.service_notices ? `${count(summary.service_notices)} service notices skipped` : ""],
    ["Refused", count(summary.refused), `${share(summary.refused)} of messages`],
    ["Senders refused", count(summary.senders_refused), summary.mutes_started ? `mutes started: ${count(summary.mutes_started)}` : ""],
    ["Busiest minute", count(busiest?.messages ?? 0), busiest ? `${stamp(busiest.time).slice(0, 16)}, ${count(busiest.refused)} refused` : ""],
  ]));
  if (summary.bad_rows) part("figures").append(element("p", { class: "warning" }, `${count(summary.bad_rows)} rows could not be read, and are left out.`));
}

/** @returns {void} */
function showCharts() {
  const { times, step_seconds: step, gaps } = charts;
  const edges = gaps.map((_number, bin) => (bin + 1) * charts.gap_seconds);
  const span = (summary.last ?? 0) - (summary.first ?? 0);
  const hasSilences = times.some((time, place) => place > 0 && time - times[place - 1] > step * 1000);
  const [from, to] = [span > 300 * 86_400_000 ? 0 : span > 86_400_000 ? 5 : 11, step < 60 ? 19 : step < 86_400 ? 16 : 10];
  part("traffic-note").textContent = `Each bar is ${duration(step)}.${hasSilences ? " Stretches with no message are left out." : ""}`;
  trafficChart(part("traffic"))(times.map((time) => stamp(time).slice(from, to)), charts.allowed, charts.refused);

  /** @param {boolean} inside */
  const side = (inside) => gaps.map((number, bin) => (edges[bin] <= charts.window_seconds === inside ? number : null));
  const draw = barChart(part("gaps"), "Up to", [{ label: `Within the ${duration(charts.window_seconds)} window`, colour: "--refused" }, { label: "Later", colour: "--allowed" }], 260);
  draw(edges.map((edge) => (edge < 1000 ? `${edge} s` : duration(edge))), side(true), side(false));

  const windows = [0, 2, 5, 11, 29].map((bin) => edges[bin]).map((seconds) => {
    const covered = gaps.reduce((sum, number, bin) => sum + (edges[bin] <= seconds ? number : 0), 0);
    return [duration(seconds) + (seconds === charts.window_seconds ? " (this policy)" : ""), covered, share(covered)];
  });
  part("windows").append(table(["Window", "Repeats", "Of all messages"], windows, ""));
}

/** @returns {void} */
function showRefusals() {
  /** @type {(counts: Record<string, number>, shadow: boolean) => (Node | string | number)[][]} */
  const byRule = (counts, shadow) => Object.entries(counts).sort((a, b) => b[1] - a[1]).map(([rule, number]) => [ruleTag(rule, shadow), said(MEANINGS[rule]), number, share(number)]);
  part("rules").append(table(["Rule", "Stops", "Refused", "Of all"], [...byRule(summary.by_rule, false), ...byRule(summary.shadow, true)], NOTHING));

  /** @param {string} text */
  const opening = (text) => said([...text].length > 70 ? `${[...text].slice(0, 70).join("")}…` : text);
  part("texts").append(table(["Refused", "Text"], summary.top_texts.map((top) => [top.refused, opening(top.message)]), NOTHING));
  const senders = summary.top_senders.map((top) => [top.refused, said(top.nick, "name"), opening(top.message)]);
  part("senders").append(table(["Refused", "Sender", "First refusal"], senders, NOTHING));
  const ofThese = summary.top_senders.reduce((sum, top) => sum + top.refused, 0);
  if (ofThese) part("senders-note").textContent = `${share(ofThese, summary.refused)} of all refusals are theirs.`;

  /** @param {Quote} quote */
  const quoted = (quote) => element("span", { class: "said" }, element("small", { class: "quiet" }, element("bdi", {}, quote.nick), `, line ${count(quote.line)}`), said(quote.message));
  const pairs = summary.examples.map(({ rule, shadow, earlier, refused }) => [ruleTag(rule, shadow), quoted(earlier), `${duration((refused.time - earlier.time) / 1000)} later`, quoted(refused)]);
  part("examples").append(table(["Rule", "Earlier", "Gap", "Refused"], pairs, NOTHING));
}

showTotals();
showCharts();
showRefusals();
part("policy").append(...policyTables(policy));
