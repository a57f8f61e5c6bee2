// What this tab remembers across a reload or a change of rooms. A browser may forbid it.

/**
 * @param {string} name
 * @returns {any} `null` if there is nothing.
 */
export function recall(name) {
  try {
    return JSON.parse(sessionStorage.getItem(name) ?? "null");
  } catch {
    return null;
  }
}

/**
 * @param {string} name
 * @param {unknown} value
 * @returns {void}
 */
export function remember(name, value) {
  try {
    sessionStorage.setItem(name, JSON.stringify(value));
  } catch {
    // The page works without it.
  }
}

/** @returns {void} */
export function forgetAll() {
  try {
    sessionStorage.clear();
  } catch {
    // Then nothing was remembered.
  }
}

/** @returns {string} 128 random bits. `randomUUID` is missing over plain HTTP. */
export function randomId() {
  const words = crypto.getRandomValues(new Uint32Array(4));
  return Array.from(words, (word) => word.toString(16).padStart(8, "0")).join("");
}
