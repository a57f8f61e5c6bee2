// The draft, its sending, and the reminder when the guard says to wait.

import { find, part, request, setText } from "../shared/dom.js";
import { roomPath } from "./server.js";
import { inEachLanguage, say, sayDuration, wordFor } from "./words.js";

/** @import { Word } from "./words.js" */

/**
 * `text` is the draft that must wait, or null when any must. The times are on the page's own
 * monotonic clock, so a wrong system clock changes nothing.
 * @typedef {{rule: Word, text: string | null, length: number, until: number}} Wait
 */

const draft = find("draft", HTMLTextAreaElement);
const [form, reminder, reason, countdown, announcement, button] = ["composer", "reminder", "reason", "countdown", "announcement", "send"].map(part);

export class Composer {
  #room;
  #maxLength;
  #on;
  /** @type {Wait | null} */
  #wait = null;
  /** @type {Word | null} */
  #problem = null;
  /** Every try of one text has one id, so that the room shows it once. */
  #attempt = { text: "", id: "" };
  #sending = false;
  #sendNext = false;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #tick;

  /**
   * @param {string} room
   * @param {number} maxLength
   * @param {{sent: () => void, signedOut: () => void}} on
   */
  constructor(room, maxLength, on) {
    this.#room = room;
    this.#maxLength = maxLength;
    this.#on = on;
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      draft.focus();
      this.#send();
    });
    draft.addEventListener("keydown", (event) => {
      // Safari ends a composition before its Enter arrives, and marks that only by 229.
      if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
      event.preventDefault();
      this.#send();
    });
    draft.addEventListener("input", () => {
      // Typed afresh, even the same words are a new message.
      if (!draft.value && !this.#sending) this.#attempt = { text: "", id: "" };
      this.#problem = null;
      if (this.#wait && this.#wait.until <= performance.now()) this.#wait = null;
      this.#paint();
    });
    inEachLanguage(() => this.#paint());
  }

  /** @param {boolean} shown */
  set shown(shown) {
    form.hidden = !shown;
    this.#wait = this.#problem = null;
    this.#paint();
    if (shown) draft.focus();
  }

  /** @returns {Promise<void>} */
  async #send() {
    const text = draft.value;
    if (this.#sending) {
      this.#sendNext = text !== this.#attempt.text;
      return;
    }
    // Sending a refused text again would only earn a strike.
    if (!text.trim() || this.#isHeld()) return;
    if (text !== this.#attempt.text) this.#attempt = { text, id: crypto.getRandomValues(new Uint32Array(4)).join("-") };
    [this.#sending, this.#sendNext] = [true, false];
    const { ok, status, body } = await request(`${roomPath(this.#room)}/messages`, { message: text, id: this.#attempt.id });
    this.#sending = false;
    this.#wait = this.#problem = null;

    if (ok) {
      // What was typed meanwhile stays.
      if (draft.value.startsWith(text)) draft.value = draft.value.slice(text.length);
      this.#attempt = { text: "", id: "" };
      this.#on.sent();
      if (this.#sendNext) this.#send();
    } else if (status === 429 && body.retry_after_ms) {
      const anyText = body.rule === "slow" || body.rule === "mute";
      const length = body.retry_after_ms;
      this.#wait = { rule: wordFor(body.rule, "slow"), text: anyText ? null : text, length, until: performance.now() + length };
    } else if (status === 401) {
      this.#on.signedOut();
    } else {
      this.#problem = wordFor(body.code, "unavailable");
    }
    this.#paint();
    this.#announce();
  }

  /** @returns {boolean} */
  #isHeld() {
    return this.#wait?.text === draft.value && this.#wait.until > performance.now();
  }

  /** @returns {void} */
  #paint() {
    clearTimeout(this.#tick);
    const wait = !this.#problem && this.#wait && (this.#wait.text ?? draft.value) === draft.value ? this.#wait : null;
    const left = wait ? Math.max(wait.until - performance.now(), 0) : 0;
    const hasJustEnded = wait && left === 0 && reminder.classList.contains("counting");
    reminder.hidden = !wait && !this.#problem;
    reminder.className = left > 0 ? "counting" : wait ? "ready" : "";
    reminder.style.setProperty("--left", String(wait ? left / wait.length : 0));
    button.setAttribute("aria-disabled", String(this.#isHeld()));
    setText(reason, this.#problem ? say(this.#problem, this.#maxLength) : wait ? say(left > 0 ? wait.rule : "ready") : "");
    setText(countdown, left > 0 ? say(wait?.text ? "waitOrChange" : "wait", sayDuration(Math.ceil(left / 1000))) : "");
    if (left > 0) this.#tick = setTimeout(() => this.#paint(), left % 250 || 250);
    if (hasJustEnded || reminder.hidden) this.#announce();
  }

  /**
   * A screen reader hears the reminder when it starts and ends, not at every second.
   * @returns {void}
   */
  #announce() {
    announcement.textContent = `${reason.textContent} ${countdown.textContent}`.trim();
  }
}
