import { pause, request } from "../shared/dom.js";

/** @import { Reply } from "../shared/dom.js" */

/**
 * Asks every second, for as long as the page is open.
 * @param {() => string} path
 * @param {(reply: Reply) => void} show
 * @returns {Promise<never>}
 */
export async function poll(path, show) {
  for (;;) {
    show(await request(path()));
    await pause(1000);
  }
}

/**
 * @param {Reply} reply
 * @returns {string}
 */
export function explain({ body }) {
  return body.detail ?? "This node does not answer.";
}

/**
 * @param {number} time
 * @returns {string}
 */
export function clock(time) {
  return new Date(time).toLocaleTimeString("en-GB");
}

/**
 * Redraws a part only when its data has changed, so that focus and selection stay.
 * @template Data
 * @param {HTMLElement} host
 * @param {(data: Data) => (Node | string)[]} draw
 * @returns {(data: Data) => void}
 */
export function view(host, draw) {
  let shown = "";
  return (data) => {
    const next = JSON.stringify(data);
    if (next !== shown) host.replaceChildren(...draw(data));
    shown = next;
  };
}
