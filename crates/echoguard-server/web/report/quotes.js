// The report's data, and how it shows a time, a sender and a message.

import { count, said } from "../shared/dashboard.js";
import { element, part } from "../shared/dom.js";

/**
 * @typedef {object} Quote
 * @property {string} [file]
 * @property {number} line
 * @property {number} [row]
 * @property {number} time
 * @property {string} room
 * @property {string} nick
 * @property {string} [sender_id]
 * @property {string} message
 *
 * @typedef {object} Summary
 * @property {string} policy
 * @property {number} messages
 * @property {number} refused
 * @property {Record<string, number>} by_rule
 * @property {Record<string, number>} shadow
 * @property {number} mutes_started
 * @property {number} senders_refused
 * @property {number} service_notices
 * @property {number} bad_rows
 * @property {number} bad_files
 * @property {number | null} coarse_step_seconds
 * @property {[string, string][]} columns
 * @property {number | null} first
 * @property {number | null} last
 * @property {{time: number, messages: number, refused: number} | null} busiest_minute
 * @property {(Quote & {refused: number})[]} top_senders
 * @property {(Quote & {refused: number, exempt: string})[]} top_texts
 * @property {{senders: {nick: string, why: string}[], exempt: string} | null} likely_bots
 * @property {{policy: string, newly_refused: number, newly_allowed: number} | null} against
 *
 * @typedef {object} Charts
 * @property {number} step_seconds
 * @property {number[]} times
 * @property {number[]} allowed
 * @property {number[]} refused
 * @property {number} gap_seconds
 * @property {number[]} gaps
 * @property {number} window_seconds
 * @property {[number, number][]} windows
 *
 * @typedef {{message: number, rule: string, status?: string, earlier: number[]}} Refusal
 *
 * @typedef {object} Data
 * @property {string} title
 * @property {Summary} summary
 * @property {Charts} charts
 * @property {{messages: Quote[], floods: Refusal[][], left_out: number}} review
 * @property {string} policy
 * @property {Record<string, string>} meanings
 */

/** @type {Data} */
export const data = JSON.parse(part("data").textContent ?? "");

export const DAY_MS = 86_400_000;
/** Times in the first year of Unix time are times of day, or offsets into a recording. */
export const hasDates = (data.summary.last ?? 0) > 365 * DAY_MS;

/**
 * @param {number} time
 * @returns {string} Such as `2026-01-17 12:58:00` in UTC, or `day 2, 12:58:00`.
 */
export function stamp(time) {
  const written = new Date(time).toISOString();
  if (hasDates) return written.slice(0, 19).replace("T", " ");
  const day = time >= DAY_MS ? `day ${Math.floor(time / DAY_MS) + 1}, ` : "";
  return day + written.slice(11, 19);
}

/** @type {Map<string, string | undefined>} The first id seen under each name. */
const firstIds = new Map();
const sharedNames = new Set();
for (const { nick, sender_id: id } of [...data.review.messages, ...data.summary.top_senders]) {
  if (!firstIds.has(nick)) firstIds.set(nick, id);
  else if (firstIds.get(nick) !== id) sharedNames.add(nick);
}

/**
 * @param {Quote} quote
 * @returns {string} The sender's name, with their id if another sender has the name too.
 */
export function senderOf({ nick, sender_id: id }) {
  return id && sharedNames.has(nick) ? `${nick} (${id})` : nick;
}

/**
 * @param {Quote} quote
 * @param {...(Node | string)} notes
 * @returns {HTMLElement}
 */
export function quoted(quote, ...notes) {
  const place = quote.row ? `row ${count(quote.row)}` : `line ${count(quote.line)}`;
  const where = [stamp(quote.time), quote.room, quote.file, place].filter(Boolean).join(" · ");
  const sender = element("bdi", {}, senderOf(quote));
  const byline = element(
    "small",
    { class: "quiet" },
    sender,
    " · ",
    element("bdi", {}, where),
    " ",
  );
  return element("div", { class: "quote" }, byline, ...notes, said(quote.message));
}
