// What the console and the report both draw.

import { element } from "./dom.js";

/**
 * @param {number} number
 * @returns {string}
 */
export function count(number) {
  return number.toLocaleString("en");
}

/**
 * @param {number} seconds
 * @returns {string}
 */
export function duration(seconds) {
  if (seconds <= 120) return `${Math.round(seconds * 10) / 10} s`;
  if (seconds < 3600) return `${Math.round(seconds / 6) / 10} min`;
  if (seconds < 86_400) return `${Math.round(seconds / 360) / 10} h`;
  const days = Math.round(seconds / 8640) / 10;
  return days === 1 ? "1 day" : `${days} days`;
}

/**
 * An excerpt, with the stand-ins for its invisible characters marked.
 * @param {string} text
 * @param {string} [kind]
 * @returns {HTMLElement}
 */
export function said(text, kind = "") {
  const pieces = text
    .split(/(⟨U\+[0-9A-F]+⟩|[␣↵]+)/)
    .map((piece, index) => (index % 2 ? element("mark", {}, piece) : piece));
  return element("span", { class: `said ${kind}`, dir: "auto" }, ...pieces);
}

/**
 * @param {string} rule
 * @param {boolean} shadow
 * @returns {HTMLElement}
 */
export function ruleTag(rule, shadow) {
  return element(
    "span",
    { class: shadow ? "rule shadow" : "rule" },
    shadow ? `${rule}, in shadow` : rule,
  );
}

/**
 * @param {[label: string, value: string, note?: string][]} items
 * @returns {HTMLElement}
 */
export function figures(items) {
  const tiles = items.map(([label, value, note = ""]) =>
    element(
      "div",
      {},
      element("dt", {}, label),
      element("dd", {}, value, element("small", {}, note)),
    ),
  );
  return element("dl", { class: "figures" }, ...tiles);
}

/**
 * A policy file, table by table, without the rules that are off.
 * @param {string} toml
 * @returns {HTMLElement[]}
 */
export function policyTables(toml) {
  const inForce = toml.split("\n\n").filter((block) => !/^\[\w+\]\nenabled = false/.test(block));
  return inForce.map((block) => element("pre", {}, block));
}

/**
 * Columns of numbers are set to the right.
 * @param {string[]} headings
 * @param {(Node | string | number)[][]} rows
 * @param {string} ifEmpty
 * @returns {HTMLElement}
 */
export function table(headings, rows, ifEmpty) {
  if (rows.length === 0) return element("p", { class: "quiet" }, ifEmpty);
  /** @param {number} column */
  const align = (column) => ({
    class:
      typeof rows[0][column] === "number" || /^[\d.]+%$/.test(String(rows[0][column]))
        ? "number"
        : "",
  });
  /** @param {(Node | string | number)[]} cells */
  const line = (cells) =>
    element(
      "tr",
      {},
      ...cells.map((cell, column) =>
        element("td", align(column), typeof cell === "number" ? count(cell) : cell),
      ),
    );
  const head = element(
    "tr",
    {},
    ...headings.map((heading, column) => element("th", align(column), heading)),
  );
  return element("table", {}, element("thead", {}, head), element("tbody", {}, ...rows.map(line)));
}

/**
 * Bars side by side, one for each label. Later series are drawn over earlier ones.
 * @param {HTMLElement} host
 * @param {string} axis What the labels are.
 * @param {{label: string, colour: "--allowed" | "--refused"}[]} series
 * @param {{height?: number, leastBars?: number}} [size] Fewer bars than that stand at the right.
 * @returns {(labels: string[], ...values: (number | null)[][]) => void} Draws new data.
 */
export function barChart(host, axis, series, { height = 220, leastBars = 0 } = {}) {
  /** @param {string} name */
  const colour = (name) => () => getComputedStyle(host).getPropertyValue(name);
  /** @type {string[]} */
  let names = [];
  const quiet = {
    stroke: colour("--quiet"),
    ticks: { show: false },
    incrs: [0, 1, 2, 3, 4, 5, 6, 7, 8].flatMap((power) =>
      [1, 2, 5].map((step) => step * 10 ** power),
    ),
  };
  const plot = new uPlot(
    {
      width: host.clientWidth,
      height,
      padding: [8, 24, 0, 0],
      cursor: { y: false, points: { show: false }, drag: { x: false } },
      scales: {
        x: {
          time: false,
          range: () => [Math.min(names.length - leastBars, 0) - 0.5, names.length - 0.5],
        },
        y: { range: (_plot, _least, most) => [0, Math.max(most * 1.05, 1)] },
      },
      axes: [
        {
          ...quiet,
          size: 28,
          grid: { show: false },
          space: () => 7 * (names.at(-1)?.length ?? 0) + 8,
          values: (_plot, places) => places.map((place) => names[place] ?? ""),
        },
        { ...quiet, size: 52, grid: { stroke: colour("--line"), width: 1 } },
      ],
      series: [
        { label: axis, value: (_plot, place) => names[place] ?? "–" },
        ...series.map((it) => ({
          label: it.label,
          fill: colour(it.colour),
          stroke: colour(it.colour),
          width: 0,
          points: { show: false },
          paths: uPlot.paths.bars?.({ size: [0.85, 56] }),
        })),
      ],
    },
    [[], ...series.map(() => [])],
    host,
  );
  new ResizeObserver(() => plot.setSize({ width: host.clientWidth, height })).observe(host);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => plot.redraw());
  return (labels, ...values) => {
    names = labels;
    plot.setData([labels.map((_label, place) => place), ...values]);
  };
}

/**
 * Messages over time, with the refused share of each bar at its foot.
 * @param {HTMLElement} host
 * @param {number} [leastBars]
 * @returns {(labels: string[], allowed: number[], refused: number[]) => void}
 */
export function trafficChart(host, leastBars = 0) {
  const draw = barChart(
    host,
    "Time",
    [
      { label: "All messages", colour: "--allowed" },
      { label: "Refused", colour: "--refused" },
    ],
    { leastBars },
  );
  return (labels, allowed, refused) =>
    draw(
      labels,
      allowed.map((number, place) => number + refused[place]),
      refused,
    );
}
