// The chat room's host controls.

import { duration, said, table } from "../shared/dashboard.js";
import { element, find, part, request, setText } from "../shared/dom.js";
import { actionButton, clock, explain, onceAClick, poll, steadyView, view } from "./polling.js";

/** @import { Message } from "../chat/server.js" */
/** @import { Reply } from "../shared/dom.js" */

/**
 * @typedef {{nick: string | null, key: string, seconds: number, by_host: boolean}} Mute
 * @typedef {Message & {sender: string}} Listed
 * @typedef {object} Overview
 * @property {string} room
 * @property {string[]} rooms
 * @property {boolean} joining_is_open
 * @property {Listed[]} messages
 * @property {number | null} before
 * @property {Mute[]} mutes
 */

const UNSURE = "There was no answer, so this may or may not have happened. The lists will show.";
const RESULT_SHOWN_MS = 10_000;

const rooms = find("host-room", HTMLSelectElement);
const length = find("mute-length", HTMLSelectElement);
const visitor = find("visitor", HTMLInputElement);
/** Which messages are listed: whose, and before which. */
const listing = { nick: "", before: /** @type {number | null} */ (null) };
/** @type {Overview | null} */
let shown = null;
/** @type {ReturnType<typeof setTimeout> | undefined} */
let resultTimer;

/** @returns {string} */
function path() {
  const given = Object.entries({ room: rooms.value, ...listing }).filter(([, value]) => value);
  return `/console/chat?${new URLSearchParams(given.map(([name, value]) => [name, `${value}`]))}`;
}

/**
 * @param {object} action
 * @param {(deleted: number) => string} done What to say if it works.
 * @returns {Promise<boolean>} Whether it did.
 */
async function act(action, done) {
  const reply = await request("/console/chat", action);
  const isUnsure = reply.status === 0 || reply.body.code === "unavailable";
  const result = part("host-result");
  result.className = reply.ok ? "done" : "failed";
  result.textContent = reply.ok ? done(reply.body.deleted) : isUnsure ? UNSURE : explain(reply);
  clearTimeout(resultTimer);
  resultTimer = setTimeout(() => result.replaceChildren(), RESULT_SHOWN_MS);
  await load(false);
  return reply.ok;
}

/** @param {{nick: string, sender?: string}} target */
const mute = ({ nick, sender }) =>
  act({ action: "mute", nick, sender, seconds: Number(length.value) }, () => `${nick} is muted.`);

/** @param {{nick: string, sender?: string}} target */
const clear = async ({ nick, sender }) =>
  confirm(`Delete every message of ${nick}, in all rooms?`) &&
  act({ action: "clear", nick, sender }, (count) => `Messages of ${nick} deleted: ${count}.`);

/** @type {(names: string[]) => void} */
const showRooms = view(rooms, (names) => names.map((name) => element("option", {}, name)));

/** @type {(mutes: (Omit<Mute, "seconds"> & {left: string})[], isAsked?: boolean) => void} */
const showMutes = steadyView(part("mutes"), (mutes) => {
  const rows = mutes.map(({ nick, key, left, by_host: isByHost }) => {
    const name = nick ?? "A visitor who has left";
    const unmute = () => act({ action: "unmute", key }, () => `${name} is not muted any more.`);
    return [
      said(name),
      isByHost ? "by a host" : "earned",
      left,
      actionButton("Unmute", unmute, true),
    ];
  });
  return [table(["Visitor", "How", "Left", "Action"], rows, "Nobody.")];
});

/**
 * @typedef {{room: string, messages: Listed[], ifEmpty: string}} List
 * @type {(list: List, isAsked?: boolean) => void}
 */
const showMessages = steadyView(part("host-messages"), ({ room, messages, ifEmpty }) => {
  const rows = messages.toReversed().map((post) => {
    const remove = () =>
      act({ action: "delete", room, seq: post.seq }, () => "The message is deleted.");
    const buttons = [
      actionButton("Delete", remove, true),
      actionButton("Mute", () => mute(post)),
      actionButton("Delete all", () => clear(post)),
    ];
    return [
      clock(post.time),
      said(post.nick, "name"),
      said(post.message),
      element("span", {}, ...buttons),
    ];
  });
  return [table(["Time", "Visitor", "Message", "Actions"], rows, ifEmpty)];
});

/**
 * @param {Reply} reply
 * @param {boolean} [isAsked] The host has asked for another list, so its rows may change.
 * @returns {void}
 */
function show({ ok, body }, isAsked = false) {
  if (!ok) {
    shown = null;
    showMessages(
      { room: "", messages: [], ifEmpty: "The chat room's store does not answer." },
      true,
    );
    return part("older-messages").setAttribute("hidden", "");
  }
  const /** @type {Overview} */ overview = body;
  const isBack = shown === null;
  shown = overview;
  showRooms(overview.rooms);
  rooms.value = overview.room;
  setText(part("joining"), overview.joining_is_open ? "Close joining" : "Open joining");
  const whose = listing.nick ? ` of ${listing.nick}` : "";
  setText(part("listing"), `${listing.before ? "Earlier" : "Latest"} messages${whose}`);
  part("older-messages").hidden = overview.before === null;
  part("latest-messages").hidden = !listing.before && !listing.nick;
  /** @param {number} seconds */
  const left = (seconds) =>
    seconds <= 120 ? `${Math.ceil(seconds / 60)} min` : duration(Math.ceil(seconds / 60) * 60);
  showMutes(overview.mutes.map(({ seconds, ...mute }) => ({ ...mute, left: left(seconds) })));
  showMessages(
    { room: overview.room, messages: overview.messages, ifEmpty: "None." },
    isAsked || isBack,
  );
}

/**
 * @param {boolean} isAsked
 * @returns {Promise<void>}
 */
async function load(isAsked) {
  const asked = path();
  const reply = await request(asked);
  if (asked === path()) show(reply, isAsked);
}

/**
 * @param {string} nick
 * @param {number | null} before
 * @returns {Promise<void>}
 */
function list(nick, before) {
  listing.nick = nick;
  listing.before = before;
  showMessages({ room: "", messages: [], ifEmpty: "Loading…" }, true);
  return load(true);
}

/** @returns {Promise<unknown>} */
async function toggleJoining() {
  const open = !shown?.joining_is_open;
  return shown && act({ action: "joining", open }, () => `Joining is ${open ? "open" : "closed"}.`);
}

/** @returns {Promise<unknown>} */
async function deleteRoom() {
  const room = rooms.value;
  const isSure = confirm(`Delete the room ${room} with all its messages?`);
  if (!isSure) return;
  if (!(await act({ action: "delete_room", room }, () => `The room ${room} is deleted.`))) return;
  rooms.value = "";
  return list("", null);
}

/** @returns {void} */
export function startHost() {
  part("host").hidden = false;
  /** @param {string} nick */
  const free = (nick) =>
    act({ action: "free", nick }, () => `${nick} is signed out, and the nickname is free.`);
  /** @type {Record<string, () => Promise<unknown>>} */
  const controls = {
    "mute-visitor": () => mute({ nick: visitor.value }),
    "find-visitor": () => list(visitor.value.trim(), null),
    "clear-visitor": () => clear({ nick: visitor.value }),
    "free-visitor": () => free(visitor.value),
    joining: toggleJoining,
    "delete-room": deleteRoom,
    "older-messages": () => list(listing.nick, shown?.before ?? null),
    "latest-messages": () => list("", null),
  };
  for (const [id, action] of Object.entries(controls)) onceAClick(part(id), action);
  rooms.addEventListener("change", () => list(listing.nick, null));
  poll(path, show);
}
