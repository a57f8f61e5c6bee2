// The list of every refusal, by flood. It draws a page at a time, so that any number stays quick.

import { count, ruleTag, said } from "../shared/dashboard.js";
import { element, find, part } from "../shared/dom.js";
import { data, quoted, senderOf, stamp } from "./quotes.js";

/** @import { Refusal } from "./quotes.js" */

const AT_A_TIME = 50;
const SENDERS_NAMED = 3;

const { messages, floods, left_out: leftOut } = data.review;
const ruleFilter = find("rule-filter", HTMLSelectElement);
const senderFilter = find("sender-filter", HTMLInputElement);
const textFilter = find("text-filter", HTMLInputElement);
const order = find("order", HTMLSelectElement);

/**
 * Adds the first few items to `host`, and a button for more.
 * @template Item
 * @param {HTMLElement} host
 * @param {Item[]} items
 * @param {(item: Item) => HTMLElement} draw
 * @returns {void}
 */
function showSome(host, items, draw) {
  host.append(...items.slice(0, AT_A_TIME).map(draw));
  const rest = items.slice(AT_A_TIME);
  if (rest.length === 0) return;
  const label = `Show more (${count(rest.length)} left)`;
  const more = element("button", { class: "plain", type: "button" }, label);
  more.addEventListener("click", () => {
    more.remove();
    showSome(host, rest, draw);
  });
  host.append(more);
}

/**
 * @param {Refusal} refusal
 * @returns {HTMLElement}
 */
function tagOf({ rule, status }) {
  if (!status || status === "shadow") return ruleTag(rule, Boolean(status));
  return ruleTag(`${rule}, ${status.replace("_", " ")}`, false);
}

/**
 * @param {Refusal[]} flood
 * @returns {HTMLElement}
 */
function drawFlood(flood) {
  const first = messages[flood[0].message];
  /** @param {(refusal: Refusal) => string} name */
  const distinct = (name) => [...new Map(flood.map((it) => [name(it), it])).entries()];
  const senders = distinct((it) => senderOf(messages[it.message])).map(([name]) => name);
  const others =
    senders.length > SENDERS_NAMED ? ` and ${count(senders.length - SENDERS_NAMED)} more` : "";
  const rooms = distinct((it) => messages[it.message].room).map(([name]) => name);
  const size = flood.length === 1 ? "1 message" : `${count(flood.length)} messages`;
  const heading = element(
    "summary",
    {},
    ...distinct((it) => it.rule + it.status).map(([, refusal]) => tagOf(refusal)),
    element("strong", {}, size),
    element("bdi", {}, senders.slice(0, SENDERS_NAMED).join(", ") + others),
    element("bdi", { class: "quiet" }, [stamp(first.time), ...rooms].filter(Boolean).join(" · ")),
    said(first.message),
  );
  const details = element("details", { class: "flood" }, heading);
  details.addEventListener("toggle", () => details.append(...drawMessages(flood)), { once: true });
  return details;
}

/**
 * @param {Refusal[]} flood
 * @returns {HTMLElement[]}
 */
function drawMessages(flood) {
  const earlier = [...new Set(flood.flatMap((refusal) => refusal.earlier))];
  const repeated = element("div", { class: "earlier" });
  if (earlier.length > 0) repeated.append(element("h3", {}, "What it repeats"));
  showSome(repeated, earlier, (place) => quoted(messages[place]));
  const refused = element("div", { class: "refused" }, element("h3", {}, "The flood"));
  showSome(refused, flood, (refusal) => quoted(messages[refusal.message], tagOf(refusal)));
  return [repeated, refused];
}

/** @returns {void} */
function showList() {
  const sender = senderFilter.value.trim().toLowerCase();
  const text = textFilter.value.trim().toLowerCase();
  /** @param {Refusal} refusal */
  const isWanted = ({ rule, status, message }) =>
    ["", rule, status].includes(ruleFilter.value) &&
    (!sender || senderOf(messages[message]).toLowerCase().includes(sender)) &&
    (!text || messages[message].message.toLowerCase().includes(text));
  const found = floods.map((flood) => flood.filter(isWanted)).filter((flood) => flood.length > 0);
  if (order.value === "size") found.sort((a, b) => b.length - a.length);
  const total = found.reduce((sum, flood) => sum + flood.length, 0);
  const rest = leftOut
    ? ` The latest ${count(leftOut)} are left out; --verdicts has them all.`
    : "";
  part("found").textContent = `Messages: ${count(total)}. Floods: ${count(found.length)}.${rest}`;
  part("floods").replaceChildren();
  showSome(part("floods"), found, drawFlood);
}

/** @returns {void} */
export function showFloods() {
  const refusals = floods.flat();
  const rules = new Set(refusals.map((refusal) => refusal.rule));
  const statuses = new Set(refusals.flatMap((refusal) => refusal.status ?? []));
  for (const value of [...rules, ...statuses]) {
    ruleFilter.append(element("option", { value }, value.replace("_", " ")));
  }
  part("filters").addEventListener("input", showList);
  showList();
}
