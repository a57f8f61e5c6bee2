// The draft and its sending. Words leave the draft only once the room has them.

import { find, part, request } from "../shared/dom.js";
import { randomId, recall, remember } from "./memory.js";
import { Reminder } from "./reminder.js";
import { roomPath } from "./server.js";
import { inEachLanguage, say, wordFor } from "./words.js";

/** @import { Message } from "./server.js" */

/**
 * A text that the visitor has asked to send. Every try has its `id`, so the room shows it once.
 * While `isInDraft`, it stands untouched in the draft, right after the posts before it.
 * `after` is the room's last event when it was first sent.
 * @typedef {{text: string, id: string, after: number, isInDraft: boolean, isSeen: boolean}} Post
 * @typedef {object} Page
 * @property {() => string | null} nick
 * @property {() => number} lastSeq
 * @property {(seq: number) => void} sent
 * @property {() => void} loginChanged
 */

const draft = find("draft", HTMLTextAreaElement);
const form = part("composer");
const button = part("send");

export class Composer {
  #room;
  #page;
  /** @type {Post[]} The first is being sent, or else its reply was lost. */
  #outbox;
  #isSending = false;

  /**
   * @param {string} room
   * @param {number} maxLength
   * @param {Page} page
   */
  constructor(room, maxLength, page) {
    this.#room = room;
    this.#page = page;
    const saved = recall(`draft ${room}`);
    draft.value = saved?.text ?? draft.value;
    this.#outbox = saved?.outbox ?? [];
    this.reminder = new Reminder(room, maxLength, draft);
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      draft.focus();
      this.#submit();
    });
    draft.addEventListener("keydown", (event) => {
      // Safari ends a composition before its Enter arrives, and marks that only by 229.
      const isComposing = event.isComposing || event.keyCode === 229;
      if (event.key !== "Enter" || event.shiftKey || isComposing) return;
      event.preventDefault();
      this.#submit();
    });
    draft.addEventListener("beforeinput", () => {
      this.#keepWithin(draft.value.slice(0, draft.selectionStart));
    });
    draft.addEventListener("input", () => {
      this.#keepWithin(draft.value);
      // Typed afresh, even the same words are a new message.
      if (!draft.value && !this.#isSending) this.#outbox = [];
      this.reminder.draftChanged();
      this.#changed();
    });
    inEachLanguage(() => this.#changed());
  }

  /** @param {boolean} isShown */
  set shown(isShown) {
    const wasHidden = form.hidden;
    form.hidden = !isShown;
    if (isShown && wasHidden) draft.focus();
  }

  /** @returns {void} */
  clear() {
    draft.value = "";
    this.#outbox = [];
    this.reminder.clear();
    this.#changed();
  }

  /**
   * Looks among the room's messages for a post whose reply has not come.
   * @param {Message[]} messages
   * @returns {void}
   */
  saw(messages) {
    const [post] = this.#outbox;
    /** @param {Message} it */
    const isPost = (it) =>
      it.seq > post.after && it.nick === this.#page.nick() && it.message === post.text;
    if (!post || !messages.some(isPost)) return;
    post.isSeen = true;
    if (this.#isSending) return;
    this.#delivered(post);
    this.reminder.note(draft.value ? "delivered" : null);
  }

  /**
   * Marks the posts that this opening of the draft no longer holds whole.
   * @param {string} opening
   * @returns {void}
   */
  #keepWithin(opening) {
    let held = "";
    for (const post of this.#outbox.filter((post) => post.isInDraft)) {
      held += post.text;
      post.isInDraft = opening.startsWith(held);
    }
  }

  /** @returns {Promise<void>} */
  async #submit() {
    if (!this.#isSending && this.#outbox.length > 0) {
      const [unsure] = this.#outbox;
      if (unsure.text === draft.value) {
        unsure.isInDraft = true;
        return this.#sendAll();
      }
      if (!(await this.#isKnownLost(unsure))) return;
    }
    const queued = this.#outbox.filter((post) => post.isInDraft);
    const text = draft.value.slice(queued.reduce((length, post) => length + post.text.length, 0));
    if (!text.trim() || this.reminder.holdsDraft()) return;
    const after = this.#page.lastSeq();
    this.#outbox.push({ text, id: randomId(), after, isInDraft: true, isSeen: false });
    if (!this.#isSending) await this.#sendAll();
  }

  /**
   * Asks the room for a post whose reply was lost, before an edited version of it is sent.
   * @param {Post} post
   * @returns {Promise<boolean>}
   */
  async #isKnownLost(post) {
    const { ok, body } = await request(`${roomPath(this.#room)}/messages`);
    if (!ok) this.reminder.note("unavailable");
    else this.saw(body.messages);
    // It was delivered after all, or another Enter has dealt with it meanwhile.
    if (!ok || this.#isSending || this.#outbox[0] !== post) return false;
    this.#outbox = [];
    return true;
  }

  /** @returns {Promise<void>} */
  async #sendAll() {
    this.#isSending = true;
    while (this.#outbox.length > 0 && (await this.#send(this.#outbox[0])));
    this.#isSending = false;
    this.#changed();
  }

  /**
   * @param {Post} post
   * @returns {Promise<boolean>} Whether the room has it.
   */
  async #send(post) {
    this.#changed();
    const sent = { message: post.text, id: post.id, as: this.#page.nick() };
    const { ok, status, body } = await request(`${roomPath(this.#room)}/messages`, sent);
    // The visitor has left meanwhile.
    if (this.#outbox[0] !== post) return false;
    const isUnsure = status === 0 || status >= 500;
    if (ok || (isUnsure && post.isSeen)) {
      this.#delivered(post);
      this.reminder.clear();
      this.#page.sent(body.seq ?? 0);
      return true;
    }
    this.#returnToDraft();
    this.#outbox = isUnsure ? [post] : [];
    if (status === 429 && body.retry_after_ms) this.reminder.refuse(post.text, body);
    else if (status !== 401) this.reminder.note(wordFor(body.code, "unavailable"));
    if (status === 401 || body.code === "other_nick") this.#page.loginChanged();
    return false;
  }

  /**
   * @param {Post} post
   * @returns {void}
   */
  #delivered(post) {
    this.#outbox.shift();
    if (post.isInDraft) draft.setRangeText("", 0, post.text.length);
    this.#changed();
  }

  /**
   * Puts back the unsent posts that the visitor has typed over.
   * @returns {void}
   */
  #returnToDraft() {
    const missing = this.#outbox.filter((post) => !post.isInDraft).map((post) => post.text);
    if (missing.length === 0) return;
    draft.value = [...missing, draft.value].filter(Boolean).join("\n");
    this.#outbox[0].isInDraft = draft.value.startsWith(this.#outbox[0].text);
  }

  /** @returns {void} */
  #changed() {
    button.textContent = say(this.#isSending ? "sending" : "send");
    button.classList.toggle("busy", this.#isSending);
    remember(`draft ${this.#room}`, { text: draft.value, outbox: this.#outbox.slice(0, 1) });
  }
}
