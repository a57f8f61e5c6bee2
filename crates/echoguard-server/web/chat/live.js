// Keeps the log in step with the room, across lost connections and restarts.

import { part, pause, request, setText } from "../shared/dom.js";
import { roomPath } from "./server.js";
import { inEachLanguage, say } from "./words.js";

/** @import { Log } from "./log.js" */
/** @import { Frame, Message } from "./server.js" */

/** The server sends a frame at least every 25 s. */
const SILENCE_MS = 35_000;

let isConnected = true;
const paint = () => setText(part("connection"), isConnected ? "" : say("reconnecting"));
inEachLanguage(paint);

/**
 * @param {boolean} connected
 * @returns {void}
 */
export function showConnection(connected) {
  isConnected = connected;
  paint();
}

/**
 * Follows a room until it turns out to be locked or missing, or `stop` is signalled.
 * @param {string} room
 * @param {Log} log
 * @param {AbortSignal} stop
 * @returns {Promise<"locked" | "no_room">}
 */
export async function follow(room, log, stop) {
  /** @type {number | null} The last event that the log has. */
  let cursor = null;
  for (let failures = 0; !stop.aborted; failures++) {
    // Unlike a WebSocket, this says why it fails.
    const { ok, status, body } = await request(`${roomPath(room)}/messages${cursor === null ? "" : `?limit=1&before=${cursor + 1}`}`);
    if (status === 401 || stop.aborted) break;
    if (status === 404) return "no_room";
    // A store that has lost its last messages gives their numbers to others.
    if (ok && cursor !== null && body.messages.some((/** @type {Message} */ message) => log.lacks(message))) {
      cursor = null;
      continue;
    }
    if (ok) {
      if (cursor === null) log.replace(body);
      const opened = performance.now();
      cursor = await listen(room, log, cursor ?? body.last, stop);
      if (performance.now() - opened > 5000) failures = 0;
    }
    if (stop.aborted) break;
    showConnection(false);
    // At random, so that a full room does not come back in one instant.
    await pause(Math.min(250 * 2 ** failures, 3000) * (0.5 + Math.random() / 2));
  }
  return "locked";
}

/**
 * @param {string} room
 * @param {Log} log
 * @param {number} cursor
 * @param {AbortSignal} stop
 * @returns {Promise<number | null>} Where to resume, or null if the log must start over.
 */
function listen(room, log, cursor, stop) {
  const socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}${roomPath(room)}/live?after=${cursor}`);
  return new Promise((resolve) => {
    const ended = new AbortController();
    const { signal } = ended;
    /** @param {number | null} resumeAt */
    const end = (resumeAt) => {
      clearTimeout(silence);
      ended.abort();
      socket.close();
      resolve(resumeAt);
    };
    const drop = () => end(cursor);
    let silence = setTimeout(drop, SILENCE_MS);
    stop.addEventListener("abort", drop, { signal });
    addEventListener("offline", drop, { signal });
    socket.addEventListener("close", drop, { signal });
    socket.addEventListener("open", () => showConnection(true), { signal });
    socket.addEventListener("message", (event) => {
      const /** @type {Frame} */ frame = JSON.parse(event.data);
      if (frame.reset) return end(null);
      clearTimeout(silence);
      silence = setTimeout(drop, SILENCE_MS);
      log.update(frame.messages, frame.deleted ?? []);
      cursor = frame.messages.at(-1)?.seq ?? cursor;
    }, { signal });
  });
}
