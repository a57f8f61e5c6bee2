// The box that tries a message.

import { duration, said, table } from "../shared/dashboard.js";
import { element, find, part, request } from "../shared/dom.js";
import { explain } from "./polling.js";

/** @returns {void} */
export function startTrial() {
  part("trial").addEventListener("submit", async (event) => {
    event.preventDefault();
    const [nick, room] = ["trial-nick", "trial-room"].map((id) => find(id, HTMLInputElement).value);
    const reply = await request("/console/try", {
      nick,
      room,
      message: find("trial-message", HTMLTextAreaElement).value,
    });
    if (!reply.ok)
      return part("trial-result").replaceChildren(
        element("p", { class: "failed" }, explain(reply)),
      );
    const { verdict, in_chat: inChat, match, typed, compared } = reply.body;
    const rows = [
      ["Through the API", said(describe(verdict))],
      ...(inChat ? [["As the visitor", said(describe(inChat))]] : []),
      ["As typed", said(typed)],
      [`As compared (${match})`, said(compared)],
      ["Reply", element("code", { class: "said" }, JSON.stringify(verdict))],
    ];
    part("trial-result").replaceChildren(table(["Part", "Result"], rows, ""));
  });
}

/**
 * @param {{allowed: boolean, rule?: string, retry_after?: number, shadow?: string[]}} verdict
 * @returns {string}
 */
function describe({ allowed, rule, retry_after: wait = 0, shadow }) {
  if (!allowed) return `Refused by ${rule}, for ${duration(wait)} more`;
  return shadow ? `Passes, but in shadow ${shadow.join(" and ")} would refuse it` : "Allowed";
}
