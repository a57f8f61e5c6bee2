// The list of messages, and its scrolling.

import { part, request } from "../shared/dom.js";
import { markDays, newRow, wordRow } from "./rows.js";
import { roomPath } from "./server.js";
import { inEachLanguage, say } from "./words.js";

/** @import { History, Message } from "./server.js" */

/** With the reader at the end, older rows than these leave the page until scrolled to. */
const ROWS_KEPT = 500;
const ROWS_KEPT_WHILE_READING = 5000;

const [scroller, rows, older, newer, empty] = ["scroller", "log", "older", "newer", "empty"].map(
  part,
);

export class Log {
  #room;
  /** @type {string | null} */
  #me = null;
  /** @type {number | null} */
  #before = null;
  #loading = false;
  #following = true;
  #top = 0;
  /** @type {"empty" | "locked" | "no_room" | null} */
  #whyEmpty = null;

  /** @param {string} room */
  constructor(room) {
    this.#room = room;
    scroller.addEventListener("scroll", () => {
      this.#noteScrolling();
      if (this.#top < 200) this.#loadOlder();
    });
    older.addEventListener("click", () => this.#loadOlder());
    newer.addEventListener("click", () => this.showEnd());
    new ResizeObserver(() => this.#following && this.showEnd()).observe(scroller);
    inEachLanguage(() => {
      for (const row of rows.children) wordRow(row);
      this.#paint();
    });
  }

  /** @param {string | null} nick */
  set me(nick) {
    this.#me = nick;
    for (const row of rows.children)
      row.classList.toggle("mine", row.querySelector("bdi")?.textContent === nick);
  }

  /**
   * Starts over with the latest history, or with the reason that there is none.
   * @param {History | "locked" | "no_room"} history
   * @returns {void}
   */
  replace(history) {
    const known = typeof history === "string" ? { messages: [], before: null } : history;
    this.#whyEmpty = typeof history === "string" ? history : "empty";
    this.#before = known.before;
    quietly(() => rows.replaceChildren(...known.messages.map((message) => this.#row(message))));
    this.#paint();
    this.showEnd();
  }

  /**
   * @param {Message[]} messages
   * @param {number[]} deleted
   * @returns {void}
   */
  update(messages, deleted) {
    const change = () => {
      rows.append(...messages.map((message) => this.#row(message)));
      for (const seq of deleted) rows.querySelector(`[data-seq="${seq}"]`)?.remove();
      while (rows.childElementCount > (this.#following ? ROWS_KEPT : ROWS_KEPT_WHILE_READING)) {
        rows.firstElementChild?.remove();
        this.#before = Number(rows.firstElementChild?.getAttribute("data-seq"));
      }
      this.#paint();
    };
    // The reader may have scrolled since the last frame, and its event is still to come.
    this.#noteScrolling();
    if (this.#following) {
      change();
      this.showEnd();
    } else {
      holdStill(change);
      if (messages.length > 0) newer.hidden = false;
    }
  }

  /**
   * @param {Message} message
   * @returns {boolean}
   */
  lacks({ seq, time }) {
    return !rows.querySelector(`[data-seq="${seq}"] [datetime="${new Date(time).toISOString()}"]`);
  }

  /** @returns {void} */
  showEnd() {
    this.#following = newer.hidden = true;
    scroller.scrollTop = scroller.scrollHeight;
    this.#top = scroller.scrollTop;
  }

  /** @returns {void} */
  #noteScrolling() {
    const toEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;
    // Rows can grow after a scroll to the end, so only going up lets go.
    if (toEnd < 40) this.#following = true;
    else if (scroller.scrollTop < this.#top) this.#following = false;
    this.#top = scroller.scrollTop;
    if (this.#following) newer.hidden = true;
  }

  /** @returns {Promise<void>} */
  async #loadOlder() {
    const before = this.#before;
    if (before === null || this.#loading) return;
    this.#loading = true;
    const { ok, body } = await request(`${roomPath(this.#room)}/messages?before=${before}`);
    this.#loading = false;
    if (!ok || before !== this.#before) return;
    const /** @type {History} */ history = body;
    this.#before = history.before;
    holdStill(() => {
      quietly(() => rows.prepend(...history.messages.map((message) => this.#row(message))));
      this.#paint();
    });
  }

  /** @returns {void} */
  #paint() {
    markDays(rows.children);
    older.hidden = this.#before === null;
    empty.hidden = rows.childElementCount > 0 || !this.#whyEmpty;
    empty.textContent = this.#whyEmpty && !empty.hidden ? say(this.#whyEmpty) : "";
  }

  /**
   * @param {Message} message
   * @returns {HTMLElement}
   */
  #row(message) {
    const row = newRow(message);
    row.classList.toggle("mine", message.nick === this.#me);
    return row;
  }
}

/**
 * Makes a change, and scrolls so that the first message in view that is left stays where it was.
 * @param {() => void} change
 * @returns {void}
 */
function holdStill(change) {
  const view = scroller.getBoundingClientRect();
  const inView = [];
  for (const text of rows.querySelectorAll(".said")) {
    const { top, bottom } = text.getBoundingClientRect();
    if (top > view.bottom) break;
    if (bottom > view.top) inView.push({ text, top });
  }
  change();
  const anchor = inView.find(({ text }) => text.isConnected);
  if (anchor) scroller.scrollTop += anchor.text.getBoundingClientRect().top - anchor.top;
}

/**
 * History is not news, so a screen reader is not made to read it out.
 * @param {() => void} change
 * @returns {void}
 */
function quietly(change) {
  rows.setAttribute("aria-live", "off");
  change();
  setTimeout(() => rows.setAttribute("aria-live", "polite"));
}
