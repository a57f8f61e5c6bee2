/**
 * Builds an element. Strings become text nodes, so nothing given here is ever read as markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} [attributes]
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/**
 * @template {Element} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 * @returns {Kind}
 */
export function find(id, kind) {
  const node = document.getElementById(id);
  if (!(node instanceof kind)) throw new Error(`#${id} is not a ${kind.name}`);
  return node;
}

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
export function part(id) {
  return find(id, HTMLElement);
}

/**
 * Leaves an element alone if it says this already, so that a live region is not read out again.
 * @param {Element} node
 * @param {string} text
 * @returns {void}
 */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/**
 * @param {number} ms
 * @returns {Promise<void>}
 */
export function pause(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** @typedef {{ok: boolean, status: number, body: any}} Reply */

/**
 * Sends JSON and reads JSON. The status is 0 if the server did not answer.
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<Reply>}
 */
export async function request(path, body) {
  // By the second, the API knows its own console behind any proxy.
  const headers = { "content-type": "application/json", "x-requested-with": "echoguard" };
  const post = body && { method: "POST", headers, body: JSON.stringify(body) };
  try {
    // From the origin, since the page's own address may carry a login, which fetch refuses.
    const response = await fetch(location.origin + path, {
      ...post,
      signal: AbortSignal.timeout(10_000),
    });
    return {
      ok: response.ok,
      status: response.status,
      body: response.status === 204 ? {} : await response.json(),
    };
  } catch {
    return { ok: false, status: 0, body: {} };
  }
}
