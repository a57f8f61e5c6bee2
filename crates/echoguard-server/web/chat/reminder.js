// The line above the draft: why it must wait and for how long, or what became of it.

import { part, setText } from "../shared/dom.js";
import { recall, remember } from "./memory.js";
import { inEachLanguage, say, sayDuration, wordFor } from "./words.js";

/** @import { Word } from "./words.js" */

/**
 * `text` is the draft that must wait, or null when any must. `until` is on the device's wall
 * clock, which unlike the page's own runs on while the device sleeps.
 * @typedef {{rule: Word, text: string | null, length: number, until: number}} Wait
 * @typedef {{rule: string, retry_after_ms: number, muted_for?: number}} Refusal
 */

const line = part("reminder");
const reason = part("reason");
const countdown = part("countdown");
const announcement = part("announcement");

export class Reminder {
  #name;
  #maxLength;
  #draft;
  /** @type {Wait | null} The guard's last refusal in this room, unless that was a mute. */
  #wait;
  /** @type {Wait | null} */
  #mute = null;
  /** @type {Word | null} */
  #note = null;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #tick;

  /**
   * @param {string} room
   * @param {number} maxLength
   * @param {HTMLTextAreaElement} draft
   */
  constructor(room, maxLength, draft) {
    this.#name = `wait ${room}`;
    this.#maxLength = maxLength;
    this.#draft = draft;
    this.#wait = recall(this.#name);
    inEachLanguage(() => this.paint());
  }

  /**
   * @param {string} text
   * @param {Refusal} refusal
   * @returns {void}
   */
  refuse(text, { rule, retry_after_ms: length, muted_for: mutedFor }) {
    this.#note = null;
    if (rule !== "mute") {
      this.#setWait(waitOf(wordFor(rule, "slow"), rule === "slow" ? null : text, length));
    } else if (mutedFor) {
      // The verdict's wait is for this text, and other texts are free sooner.
      this.#mute = waitOf("mute", null, mutedFor * 1000);
      this.#setWait(length > mutedFor * 1000 ? waitOf("repeat", text, length) : null);
    } else if (!isRunning(this.#mute)) {
      this.#mute = waitOf("mute", null, length);
    }
    this.paint();
    this.#announce();
  }

  /**
   * Takes the server's word for what is left of the visitor's mute.
   * @param {number | null} left
   * @returns {void}
   */
  setMute(left) {
    const wasMuted = isRunning(this.#mute);
    const length = Math.max(wasMuted ? (this.#mute?.length ?? 0) : 0, left ?? 0);
    if (left || wasMuted) this.#mute = { ...waitOf("mute", null, left ?? 0), length };
    this.paint();
    if (wasMuted !== Boolean(left)) this.#announce();
  }

  /**
   * @param {Word | null} note
   * @returns {void}
   */
  note(note) {
    this.#note = note;
    this.paint();
    if (note) this.#announce();
  }

  /** @returns {void} */
  clear() {
    this.#mute = null;
    this.#setWait(null);
    this.note(null);
  }

  /** @returns {void} */
  draftChanged() {
    if (!isRunning(this.#wait)) this.#setWait(null);
    if (!isRunning(this.#mute)) this.#mute = null;
    this.note(null);
  }

  /** @returns {boolean} Whether sending the draft now would only earn a strike. */
  holdsDraft() {
    return isRunning(this.#wait) && this.#wait?.text === this.#draft.value;
  }

  /** @returns {void} */
  paint() {
    clearTimeout(this.#tick);
    const wait = this.#note ? null : this.#waitToShow();
    const left = wait ? Math.max(wait.until - Date.now(), 0) : 0;
    const hasJustEnded = wait && left === 0 && line.classList.contains("counting");
    line.hidden = !wait && !this.#note;
    line.className = left > 0 ? "counting" : wait || this.#note === "delivered" ? "ready" : "";
    line.style.setProperty("--left", String(wait && left ? left / wait.length : 0));
    part("send").setAttribute("aria-disabled", String(this.holdsDraft()));
    const word = this.#note ?? (left > 0 ? wait?.rule : wait && "ready");
    setText(reason, word ? say(word, this.#maxLength) : "");
    const duration = sayDuration(Math.ceil(left / 1000));
    setText(countdown, left > 0 ? say(wait?.text ? "waitOrChange" : "wait", duration) : "");
    if (left > 0) this.#tick = setTimeout(() => this.paint(), left % 250 || 250);
    if (hasJustEnded || line.hidden) this.#announce();
  }

  /** @returns {Wait | null} */
  #waitToShow() {
    const text = this.#draft.value;
    const own = this.#wait && (this.#wait.text ?? text) === text ? this.#wait : null;
    return [this.#mute, own].find(isRunning) ?? own ?? this.#mute;
  }

  /**
   * @param {Wait | null} wait
   * @returns {void}
   */
  #setWait(wait) {
    this.#wait = wait;
    remember(this.#name, wait);
  }

  /**
   * A screen reader hears the reminder when it starts and ends, not at every second.
   * @returns {void}
   */
  #announce() {
    announcement.textContent = `${reason.textContent} ${countdown.textContent}`.trim();
  }
}

/**
 * @param {Word} rule
 * @param {string | null} text
 * @param {number} length
 * @returns {Wait}
 */
function waitOf(rule, text, length) {
  return { rule, text, length, until: Date.now() + length };
}

/**
 * @param {Wait | null} wait
 * @returns {boolean}
 */
function isRunning(wait) {
  return wait !== null && wait.until > Date.now();
}
