// The form that picks a nickname.

import { find, part, request, setText } from "../shared/dom.js";
import { inEachLanguage, say, sayDuration, wordFor } from "./words.js";

/** @import { Word } from "./words.js" */

const [nick, code] = ["nick", "code"].map((id) => find(id, HTMLInputElement));
const form = part("join");

export class JoinForm {
  /** @type {Word | null} */
  #problem = null;
  #waitSeconds = 0;

  /**
   * @param {boolean} needsCode
   * @param {(nick: string) => void} onJoined
   */
  constructor(needsCode, onJoined) {
    part("code-field").hidden = !needsCode;
    code.required = needsCode;
    form.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && (event.isComposing || event.keyCode === 229)) event.preventDefault();
    });
    let joining = false;
    form.addEventListener("submit", async (event) => {
      event.preventDefault();
      // A second try would find the nickname taken by the first.
      if (joining) return;
      joining = true;
      const { ok, status, body } = await request("/chat/join", { nick: nick.value, code: code.value });
      joining = false;
      if (ok) return onJoined(body.nick);
      this.#waitSeconds = body.retry_after ?? 0;
      this.show(status === 429 ? "joinLater" : wordFor(status === 503 ? undefined : body.code, "unreachable"));
      (body.code === "wrong_code" ? code : nick).focus();
    });
    inEachLanguage(() => this.#paint());
  }

  /**
   * @param {Word | null} problem
   * @returns {void}
   */
  show(problem) {
    form.hidden = false;
    this.#problem = problem;
    this.#paint();
  }

  /** @returns {void} */
  hide() {
    form.hidden = true;
  }

  /** @returns {void} */
  #paint() {
    setText(part("join-problem"), this.#problem ? say(this.#problem, sayDuration(this.#waitSeconds)) : "");
  }
}
