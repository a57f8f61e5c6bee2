import { element, pause, request } from "../shared/dom.js";

/** @import { Reply } from "../shared/dom.js" */

/**
 * Asks every second, for as long as the page is open.
 * @param {() => string} path
 * @param {(reply: Reply) => void} show
 * @returns {Promise<never>}
 */
export async function poll(path, show) {
  for (;;) {
    const asked = path();
    const reply = await request(asked);
    if (asked === path()) keepUnderPointer(() => show(reply));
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

/** How long rows stay after a tap, which leaves no pointer resting on them. */
const STEADY_AFTER_CLICK_MS = 1500;

/**
 * A view with buttons in its rows. It waits while the host aims at it, unless they ask for it.
 * @template Data
 * @param {HTMLElement} host
 * @param {(data: Data) => (Node | string)[]} draw
 * @returns {(data: Data, isAsked?: boolean) => void}
 */
export function steadyView(host, draw) {
  const show = view(host, draw);
  let touched = -Infinity;
  host.classList.add("steady");
  host.addEventListener("pointerdown", () => (touched = performance.now()));
  return (data, isAsked = false) => {
    const isPointedAt = matchMedia("(hover: hover)").matches && host.querySelector("table:hover");
    const isTouched = performance.now() - touched < STEADY_AFTER_CLICK_MS;
    const isAimedAt = isPointedAt || isTouched || host.querySelector("button:focus-visible");
    if (isAsked || !isAimedAt) show(data);
  };
}

/**
 * Scrolls by as much as a change further up has moved the list that the pointer is on.
 * @param {() => void} change
 * @returns {void}
 */
function keepUnderPointer(change) {
  const list = document.querySelector(".steady:hover");
  const top = list?.getBoundingClientRect().top ?? 0;
  change();
  if (list) scrollBy(0, list.getBoundingClientRect().top - top);
}

/**
 * Ignores the second click of a double click, and any click while the action is under way.
 * @param {HTMLElement} button
 * @param {() => Promise<unknown>} action
 * @returns {void}
 */
export function onceAClick(button, action) {
  button.addEventListener("click", async ({ detail }) => {
    if (detail > 1 || button.ariaDisabled === "true") return;
    button.ariaDisabled = "true";
    await action();
    button.ariaDisabled = String(Boolean(button.closest(".gone")));
  });
}

/**
 * @param {string} label
 * @param {() => Promise<boolean>} action
 * @param {boolean} [endsRow] Once it has worked, the row is struck out where it stands.
 * @returns {HTMLElement}
 */
export function actionButton(label, action, endsRow = false) {
  const button = element("button", { class: "plain", type: "button" }, label);
  onceAClick(button, async () => {
    if ((await action()) && endsRow) button.closest("tr")?.classList.add("gone");
  });
  return button;
}
