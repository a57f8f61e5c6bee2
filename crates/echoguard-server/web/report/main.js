// report.rs joins this to the modules that it imports.

import {
  barChart,
  count,
  duration,
  figures,
  policyTables,
  ruleTag,
  said,
  table,
  trafficChart,
} from "../shared/dashboard.js";
import { element, part } from "../shared/dom.js";
import { showFloods } from "./floods.js";
import { DAY_MS, data, hasDates, senderOf, stamp } from "./quotes.js";

const { summary, charts } = data;
const NOTHING = summary.messages ? "Nothing was refused." : "The log has no messages.";
const inShadow = Object.values(summary.shadow).reduce((sum, number) => sum + number, 0);
const isAllShadow = summary.refused === 0 && inShadow > 0;

/**
 * @param {number} number
 * @returns {string}
 */
function share(number) {
  return `${((100 * number) / Math.max(summary.messages, 1)).toFixed(2)}%`;
}

/** @returns {void} */
function showHeading() {
  const { first, last } = summary;
  document.title = `${data.title} · echoguard replay`;
  part("title").textContent = `What ${summary.policy} would do to ${data.title}`;
  if (first === null || last === null) return;
  const columns = summary.columns.map(([field, column]) => `${field} from “${column}”`).join(", ");
  const zone = hasDates ? " UTC" : ", with no dates";
  part("period").textContent = `${stamp(first)} to ${stamp(last)}${zone}. Read: ${columns}.`;
}

/** @returns {void} */
function showTotals() {
  const {
    busiest_minute: busiest,
    against,
    service_notices: notices,
    mutes_started: mutes,
  } = summary;
  /** @type {[string, string, string][]} */
  const tiles = [
    [
      "Messages",
      count(summary.messages),
      notices ? `${count(notices)} service notices skipped` : "",
    ],
    ["Refused", count(summary.refused), `${share(summary.refused)} of messages`],
    [
      "Senders refused",
      count(summary.senders_refused),
      mutes ? `mutes started: ${count(mutes)}` : "",
    ],
  ];
  if (inShadow) tiles.push(["In shadow", count(inShadow), "refusals that shadow rules would add"]);
  if (against) {
    tiles.push(["Newly refused", count(against.newly_refused), `against ${against.policy}`]);
    tiles.push(["Newly allowed", count(against.newly_allowed), `against ${against.policy}`]);
  }
  if (busiest) {
    const note = `${stamp(busiest.time).slice(0, -3)}, ${count(busiest.refused)} refused`;
    tiles.push(["Busiest minute", count(busiest.messages), note]);
  }
  const step = summary.coarse_step_seconds;
  const warnings = [
    summary.messages === 0 && "The log has no messages.",
    summary.bad_rows && `${count(summary.bad_rows)} rows could not be read, and are left out.`,
    summary.bad_files && `${count(summary.bad_files)} files could not be read, and are left out.`,
    step &&
      `The times are in ${step === 60 ? "whole minutes" : `steps of ${duration(step)}`}. ` +
        "Messages look closer together than they were, so short windows and slow refuse more " +
        "here than they would live.",
  ];
  const notes = warnings
    .filter(Boolean)
    .map((text) => element("p", { class: "warning" }, `${text}`));
  part("figures").append(figures(tiles), ...notes);
}

/**
 * @param {number} time
 * @returns {string} As much of the time as tells the bars apart.
 */
function barLabel(time) {
  const step = charts.step_seconds;
  const span = (summary.last ?? 0) - (summary.first ?? 0);
  if (!hasDates) return step < 60 ? stamp(time) : stamp(time).slice(0, -3);
  const from = span > 300 * DAY_MS ? 0 : span > DAY_MS ? "2026-".length : "2026-01-17 ".length;
  const to = step < 60 ? undefined : step < 86_400 ? -":00".length : "2026-01-17".length;
  return stamp(time).slice(from, to);
}

/** @returns {void} */
function showCharts() {
  const { times, step_seconds: step, gaps, window_seconds: own } = charts;
  const hasSilences = times.some((time, place) => time - times[place - 1] > step * 1000);
  const silences = hasSilences ? " Stretches with no message are left out." : "";
  part("traffic-note").textContent = `Each bar is ${duration(step)}.${silences}`;
  trafficChart(part("traffic"))(times.map(barLabel), charts.allowed, charts.refused);

  const edges = gaps.map((_number, bin) => (bin + 1) * charts.gap_seconds);
  /** @param {boolean} isInside */
  const side = (isInside) =>
    gaps.map((number, bin) => (edges[bin] <= own === isInside ? number : null));
  const draw = barChart(
    part("gaps"),
    "Up to",
    [
      { label: `Within the ${duration(own)} window`, colour: "--refused" },
      { label: "Later", colour: "--allowed" },
    ],
    { height: 260 },
  );
  draw(
    edges.map((edge) => (edge < 1000 ? `${edge} s` : duration(edge))),
    side(true),
    side(false),
  );

  const windows = charts.windows.map(([seconds, refused]) => [
    duration(seconds) + (seconds === own ? " (this policy)" : ""),
    refused,
    share(refused),
  ]);
  part("windows").append(table(["Window", "Refused", "Of all messages"], windows, ""));
}

/** @returns {void} */
function showRules() {
  /** @type {(counts: Record<string, number>, shadow: boolean) => (Node | string | number)[][]} */
  const byRule = (counts, shadow) =>
    Object.entries(counts)
      .sort((a, b) => b[1] - a[1])
      .map(([rule, number]) => [
        ruleTag(rule, shadow),
        said(data.meanings[rule]),
        number,
        share(number),
      ]);
  const rows = [...byRule(summary.by_rule, false), ...byRule(summary.shadow, true)];
  part("rules").append(table(["Rule", "Stops", "Refused", "Of all"], rows, NOTHING));
}

/** @returns {void} */
function showMostRefused() {
  const heading = isAllShadow ? "In shadow" : "Refused";
  const texts = summary.top_texts.map((top) => [top.refused, said(top.exempt)]);
  const noTexts = summary.top_senders.length ? "None was refused for its text." : NOTHING;
  part("texts").append(table([heading, "Text"], texts, noTexts));
  const senders = summary.top_senders.map((top) => [
    top.refused,
    said(senderOf(top), "name"),
    said(top.message),
  ]);
  part("senders").append(table([heading, "Sender", "First refusal"], senders, NOTHING));
  const bots = summary.likely_bots;
  if (!bots) return;
  const reasons = bots.senders.map(({ nick, why }) => [said(nick, "name"), said(why)]);
  part("bots").append(
    element("h3", {}, "Likely bots, and the lines of policy that would exempt them"),
    table(["Sender", "Why"], reasons, ""),
    element("pre", {}, bots.exempt),
  );
}

showHeading();
showTotals();
showCharts();
showRules();
showMostRefused();
showFloods();
part("policy").append(...policyTables(data.policy));
