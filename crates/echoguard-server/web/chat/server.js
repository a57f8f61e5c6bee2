// The shapes of what the server sends.

/**
 * @typedef {{seq: number, nick: string, message: string, time: number}} Message
 * @typedef {{messages: Message[], last: number, before: number | null}} History
 * @typedef {{messages: Message[], deleted?: number[], reset?: boolean}} Frame
 * @typedef {{nick: string | null, needs_code: boolean, home: string, rooms: string[], max_length: number}} Site
 */

/**
 * @param {string} room
 * @returns {string}
 */
export function roomPath(room) {
  return `/chat/rooms/${encodeURIComponent(room)}`;
}
