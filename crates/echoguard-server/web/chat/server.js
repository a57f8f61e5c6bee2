// The shapes of what the server sends.

/**
 * @typedef {{seq: number, nick: string, message: string, time: number}} Message
 * @typedef {{messages: Message[], last: number, before: number | null}} History
 * @typedef {{messages: Message[], deleted?: number[], reset?: boolean, you?: boolean}} Frame
 * @typedef {object} Site
 * @property {string | null} nick
 * @property {string | null} former_nick Held from before the join code changed.
 * @property {number | null} muted_ms
 * @property {boolean} needs_code
 * @property {string} home
 * @property {string[]} rooms
 * @property {number} max_length
 */

/**
 * @param {string} room
 * @returns {string}
 */
export function roomPath(room) {
  return `/chat/rooms/${encodeURIComponent(room)}`;
}
