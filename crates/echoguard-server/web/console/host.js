// The chat room's host controls.

import { said, table } from "../shared/dashboard.js";
import { element, find, part, request, setText } from "../shared/dom.js";
import { clock, explain, poll, view } from "./polling.js";

/** @import { Message } from "../chat/server.js" */
/** @import { Reply } from "../shared/dom.js" */

/**
 * @typedef {{nick: string, key: string, seconds: number, everywhere: boolean}} Mute
 * @typedef {{room: string, rooms: string[], joining_is_open: boolean, messages: Message[], mutes: Mute[]}} Overview
 */

const [rooms, length] = ["host-room", "mute-length"].map((id) => find(id, HTMLSelectElement));
const visitor = find("visitor", HTMLInputElement);
const messages = part("host-messages");
const path = () => `/console/chat${rooms.value && `?room=${encodeURIComponent(rooms.value)}`}`;
let joiningIsOpen = true;

/**
 * @param {object} action
 * @param {string} done
 * @returns {Promise<void>}
 */
async function act(action, done) {
  const reply = await request("/console/chat", action);
  part("host-result").textContent = reply.ok ? done : explain(reply);
  show(await request(path()), true);
}

/** @param {string} nick */
const mute = (nick) => act({ action: "mute", nick, seconds: Number(length.value) }, `${nick} is muted.`);
/** @param {string} nick */
const free = (nick) => act({ action: "free", nick }, `${nick} is signed out, and the nickname is free.`);

/**
 * @param {string} label
 * @param {() => void} onClick
 * @returns {HTMLElement}
 */
function button(label, onClick) {
  const node = element("button", { class: "plain", type: "button" }, label);
  node.addEventListener("click", onClick);
  return node;
}

/** @type {(names: string[]) => void} */
const showRooms = view(rooms, (names) => names.map((name) => element("option", {}, name)));

/** @type {(data: {room: string, mutes: (Omit<Mute, "seconds"> & {minutes: number})[]}) => void} */
const showMutes = view(part("mutes"), ({ room, mutes }) => {
  const rows = mutes.map(({ nick, key, minutes, everywhere }) => [
    said(nick), everywhere ? "every room" : "this room", `${minutes} min`,
    button("Unmute", () => act({ action: "unmute", key, room }, `${nick} is not muted any more.`)),
  ]);
  return [table(["Visitor", "Where", "Left", "Action"], rows, "Nobody.")];
});

/** @type {(data: {room: string, messages: Message[]}) => void} */
const showMessages = view(messages, ({ room, messages }) => {
  const rows = messages.toReversed().map(({ seq, nick, message, time }) => [
    clock(time), said(nick, "name"), said(message),
    element("span", {}, button("Delete", () => act({ action: "delete", room, seq }, "The message is deleted.")), button("Mute", () => mute(nick))),
  ]);
  return [table(["Time", "Visitor", "Message", "Actions"], rows, "None yet.")];
});

/**
 * @param {Reply} reply
 * @param {boolean} [wasAsked]
 * @returns {void}
 */
function show({ ok, body }, wasAsked = false) {
  const /** @type {Overview} */ overview = body;
  if (!ok || (rooms.value && overview.room !== rooms.value)) return;
  const { room } = overview;
  showRooms(overview.rooms);
  rooms.value = room;
  joiningIsOpen = overview.joining_is_open;
  setText(part("joining"), joiningIsOpen ? "Close joining" : "Open joining");
  showMutes({ room, mutes: overview.mutes.map(({ seconds, ...mute }) => ({ ...mute, minutes: Math.ceil(seconds / 60) })) });
  // Rows that moved under the pointer would get the wrong message deleted.
  if (wasAsked || !messages.querySelector("button:hover, button:focus-visible")) showMessages({ room, messages: overview.messages });
}

/** @returns {void} */
export function startHost() {
  part("host").hidden = false;
  part("mute-visitor").addEventListener("click", () => mute(visitor.value));
  part("free-visitor").addEventListener("click", () => free(visitor.value));
  part("joining").addEventListener("click", () => act({ action: "joining", open: !joiningIsOpen }, joiningIsOpen ? "Joining is closed." : "Joining is open."));
  rooms.addEventListener("change", async () => show(await request(path()), true));
  poll(path, show);
}
