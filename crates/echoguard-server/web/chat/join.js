// The form that picks a nickname.

import { find, part, request, setText } from "../shared/dom.js";
import { randomId, recall, remember } from "./memory.js";
import { inEachLanguage, say, sayDuration, wordFor } from "./words.js";

/** @import { Site } from "./server.js" */
/** @import { Word } from "./words.js" */

const nick = find("nick", HTMLInputElement);
const code = find("code", HTMLInputElement);
const form = part("join");

export class JoinForm {
  #onJoined;
  /** @type {Word | null} */
  #problem = null;
  #waitSeconds = 0;
  #isJoining = false;
  /** @type {string} Every try has it, so that one whose reply is lost does not block the next. */
  #attempt = recall("attempt") ?? randomId();

  /** @param {() => Promise<void>} onJoined */
  constructor(onJoined) {
    this.#onJoined = onJoined;
    form.addEventListener("keydown", (event) => {
      const isComposing = event.isComposing || event.keyCode === 229;
      if (event.key === "Enter" && isComposing) event.preventDefault();
    });
    form.addEventListener("submit", async (event) => {
      event.preventDefault();
      if (this.#isJoining) return;
      this.#isJoining = true;
      await this.#join();
      this.#isJoining = false;
    });
    inEachLanguage(() => this.explain(this.#problem));
  }

  /**
   * @param {Site} site
   * @param {boolean} isShown
   * @returns {void}
   */
  show(site, isShown) {
    form.hidden = !isShown;
    this.#askForCode(site.needs_code);
    if (!site.former_nick) return;
    nick.value ||= site.former_nick;
    if (!this.#problem || this.#problem === "not_joined") this.explain("new_code");
  }

  /** @returns {void} */
  clear() {
    nick.value = "";
    code.value = "";
    this.explain(null);
  }

  /**
   * @param {Word | null} problem
   * @returns {void}
   */
  explain(problem) {
    this.#problem = problem;
    setText(part("join-problem"), problem ? say(problem, sayDuration(this.#waitSeconds)) : "");
  }

  /**
   * @param {boolean} isNeeded
   * @returns {void}
   */
  #askForCode(isNeeded) {
    part("code-field").hidden = !isNeeded;
    code.required = isNeeded;
  }

  /** @returns {Promise<void>} */
  async #join() {
    remember("attempt", this.#attempt);
    const sent = { nick: nick.value, code: code.value, attempt: this.#attempt };
    const { ok, status, body } = await request("/chat/join", sent);
    if (ok) {
      // The login is made from it, so it must not outlive its use.
      this.#attempt = randomId();
      remember("attempt", null);
      code.value = "";
      this.explain(null);
      return this.#onJoined();
    }
    this.#waitSeconds = body.retry_after ?? 0;
    const cause = status === 503 ? undefined : body.code;
    this.explain(status === 429 ? "joinLater" : wordFor(cause, "unreachable"));
    if (body.code === "wrong_code") this.#askForCode(true);
    (body.code === "wrong_code" ? code : nick).focus();
  }
}
