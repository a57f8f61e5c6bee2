// How a message looks in the list.

import { element } from "../shared/dom.js";
import { say } from "./words.js";

/** @import { Message } from "./server.js" */

const LINES_SHOWN = 10;

/**
 * @param {Message} message
 * @returns {HTMLElement}
 */
export function newRow({ seq, nick, message, time }) {
  const letters = [...nick];
  const date = new Date(time);
  const text = element("p", { class: "said", dir: "auto" }, message);
  const row = element(
    "div",
    { class: "row", "data-seq": String(seq), "data-day": date.toDateString() },
    element("p", { class: "day" }),
    element("span", { class: "avatar", "aria-hidden": "true" }, letters[0].toUpperCase()),
    element(
      "div",
      { class: "byline" },
      element("bdi", {}, nick),
      element("time", { datetime: date.toISOString() }),
    ),
    text,
  );
  if (message.split("\n").length > LINES_SHOWN) {
    text.classList.add("cut");
    const more = element("button", { class: "plain more", type: "button" });
    more.addEventListener("click", () => {
      text.classList.toggle("cut");
      wordRow(row);
    });
    row.append(more);
  }
  const hue = letters.reduce((hue, letter) => (hue * 37 + letter.charCodeAt(0) * 101) % 359, 7);
  row.style.setProperty("--hue", String(hue));
  wordRow(row);
  return row;
}

/** @type {Map<string, Intl.DateTimeFormat[]>} Making them takes longer than drawing a row. */
const formats = new Map();

/**
 * Writes the parts of a row that depend on the language.
 * @param {Element} row
 * @returns {void}
 */
export function wordRow(row) {
  const language = say("tag");
  const locale = navigator.languages.find((tag) => tag.startsWith(language.slice(0, 2)));
  const [clock, calendar] = formats.get(language) ?? [
    new Intl.DateTimeFormat(locale ?? language, { timeStyle: "short" }),
    new Intl.DateTimeFormat(locale ?? language, { dateStyle: "full" }),
  ];
  formats.set(language, [clock, calendar]);
  const date = new Date(row.querySelector("time")?.dateTime ?? 0);
  row.querySelector("time")?.replaceChildren(clock.format(date));
  row.querySelector(".day")?.replaceChildren(calendar.format(date));
  row.querySelector(".more")?.replaceChildren(say(row.querySelector(".cut") ? "more" : "less"));
}

/**
 * Shows the date above the first message of each day.
 * @param {Iterable<Element>} rows
 * @returns {void}
 */
export function markDays(rows) {
  let previous = null;
  for (const row of rows) {
    const day = row.getAttribute("data-day");
    row.classList.toggle("opens-day", day !== previous);
    previous = day;
  }
}
