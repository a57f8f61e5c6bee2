// The box that tries a message.

import { said, table } from "../shared/dashboard.js";
import { element, find, part, request } from "../shared/dom.js";
import { explain } from "./polling.js";

/** @returns {void} */
export function startTrial() {
  part("trial").addEventListener("submit", async (event) => {
    event.preventDefault();
    const [nick, room] = ["trial-nick", "trial-room"].map((id) => find(id, HTMLInputElement).value);
    const reply = await request("/console/try", { nick, room, message: find("trial-message", HTMLTextAreaElement).value });
    if (!reply.ok) return part("trial-result").replaceChildren(element("p", { class: "warning" }, explain(reply)));
    const { verdict, match, typed, compared } = reply.body;
    const rows = [
      ["As typed", said(typed)],
      [`As compared (${match})`, said(compared)],
      ["Reply", element("code", { class: "said" }, JSON.stringify(verdict))],
    ];
    const outcome = verdict.allowed ? "Allowed" : `Refused by ${verdict.rule}, for ${verdict.retry_after} s more`;
    part("trial-result").replaceChildren(table(["Verdict", outcome], rows, ""));
  });
}
