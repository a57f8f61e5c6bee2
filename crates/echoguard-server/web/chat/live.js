// Keeps the log in step with the room, across lost connections and restarts.

import { part, pause, request, setText } from "../shared/dom.js";
import { roomPath } from "./server.js";
import { inEachLanguage, say } from "./words.js";

/** @import { Log } from "./log.js" */
/** @import { Frame, Message } from "./server.js" */
/** @import { Word } from "./words.js" */

/**
 * @typedef {object} Listener
 * @property {(messages: Message[]) => void} messages
 * @property {() => void} loginChanged
 * @property {() => void} missing
 */

/** The server sends a frame at least every 25 s. */
const SILENCE_MS = 35_000;
/** How long after its reply a visitor's own message may take over a socket that is alive. */
const ECHO_MS = 1000;

/** @type {Word | null} */
let banner = null;
const paint = () => setText(part("connection"), banner ? say(banner) : "");
inEachLanguage(paint);

/**
 * @param {Word | null} word
 * @returns {void}
 */
export function showBanner(word) {
  banner = word;
  paint();
}

export class Live {
  #room;
  #log;
  #listener;
  /** @type {number | null} The last event that the log has. */
  cursor = null;
  /** @type {AbortController | null} */
  #following = null;
  /** Ends the open socket. */
  #hangUp = () => {};
  #isReconnectWanted = false;

  /**
   * @param {string} room
   * @param {Log} log
   * @param {Listener} listener
   */
  constructor(room, log, listener) {
    this.#room = room;
    this.#log = log;
    this.#listener = listener;
  }

  /** @returns {void} */
  start() {
    if (this.#following) return;
    this.#following = new AbortController();
    this.#follow(this.#following.signal);
  }

  /** @returns {void} */
  stop() {
    this.#following?.abort();
    this.#following = null;
    this.#hangUp();
    this.cursor = null;
  }

  /** @returns {void} */
  reconnect() {
    this.#isReconnectWanted = true;
    this.#hangUp();
  }

  /**
   * Gives up on a socket that does not bring an event that the server is known to have.
   * @param {number} seq
   * @returns {void}
   */
  expect(seq) {
    setTimeout(() => (this.cursor ?? 0) < seq && this.reconnect(), ECHO_MS);
  }

  /**
   * @param {AbortSignal} stop
   * @returns {Promise<void>}
   */
  async #follow(stop) {
    for (let failures = 0; !stop.aborted; failures++) {
      this.#isReconnectWanted = false;
      const started = performance.now();
      if (await this.#catchUp(stop)) await this.#listen();
      if (this.#isReconnectWanted || stop.aborted) continue;
      if (performance.now() - started > 5000) failures = 0;
      showBanner("reconnecting");
      // At random, so that a full room does not come back in one instant.
      await pause(Math.min(250 * 2 ** failures, 3000) * (0.5 + Math.random() / 2));
    }
  }

  /**
   * Reads history if the log has none. Unlike a WebSocket, this says why it fails.
   * @param {AbortSignal} stop
   * @returns {Promise<boolean>} Whether the room can be watched.
   */
  async #catchUp(stop) {
    const range = this.cursor === null ? "" : `?limit=1&before=${this.cursor + 1}`;
    const { ok, status, body } = await request(`${roomPath(this.#room)}/messages${range}`);
    if (stop.aborted) return false;
    if (status === 401) this.#listener.loginChanged();
    if (status === 404) this.#listener.missing();
    if (!ok) return false;
    if (this.cursor === null) {
      this.#log.replace(body);
      this.cursor = body.last;
      this.#listener.messages(body.messages);
    } else if (body.messages.some((/** @type {Message} */ it) => this.#log.lacks(it))) {
      // A store that has lost its last messages gives their numbers to others.
      this.cursor = null;
      return this.#catchUp(stop);
    }
    return true;
  }

  /** @returns {Promise<void>} Resolves when the socket has ended. */
  #listen() {
    const origin = location.origin.replace(/^http/, "ws");
    const socket = new WebSocket(`${origin}${roomPath(this.#room)}/live?after=${this.cursor}`);
    const ended = new AbortController();
    const options = { signal: ended.signal };
    return new Promise((resolve) => {
      const end = () => {
        clearTimeout(silence);
        ended.abort();
        socket.close();
        resolve();
      };
      let silence = setTimeout(end, SILENCE_MS);
      /** @param {MessageEvent} event */
      const receive = (event) => {
        clearTimeout(silence);
        silence = setTimeout(end, SILENCE_MS);
        this.#take(JSON.parse(event.data));
      };
      this.#hangUp = end;
      addEventListener("offline", end, options);
      socket.addEventListener("close", end, options);
      socket.addEventListener("message", receive, options);
      // What happened to the visitor while there was no socket is not sent again.
      socket.addEventListener("open", () => this.#listener.loginChanged(), options);
    });
  }

  /**
   * @param {Frame} frame
   * @returns {void}
   */
  #take({ messages, deleted = [], reset, you }) {
    if (reset) {
      this.cursor = null;
      return this.#hangUp();
    }
    if (you) this.#listener.loginChanged();
    this.#log.update(messages, deleted);
    this.cursor = messages.at(-1)?.seq ?? this.cursor;
    this.#listener.messages(messages);
  }
}
