// A moderation bot's message hook. Call it from your chat library's message event.

/** After a reconnect, hours of messages can arrive in one second. They are not a flood. */
const BACKLOG_MS = 10_000;
const TRIES = 3;

/**
 * @typedef {{id: string, userId: string, channelId: string, text: string, sentAt: number}} ChatMessage
 * @typedef {{allowed: boolean, retry_after?: number, muted_for?: number}} Verdict
 * @typedef {{remove: (message: ChatMessage, notice: string) => void, timeOut: (userId: string, seconds: number) => void}} Chat
 */

/**
 * @param {ChatMessage} message `sentAt` is the platform's time of sending, in Unix milliseconds.
 * @param {Chat} chat
 * @param {string} [guard] The address of `echoguard serve`.
 * @returns {Promise<void>}
 */
export async function onMessage(message, chat, guard = "http://127.0.0.1:8081") {
  if (Date.now() - message.sentAt > BACKLOG_MS) return;
  const verdict = await check(message, guard);
  if (!verdict.allowed) chat.remove(message, `Please wait ${verdict.retry_after} s before sending that again.`);
  if (verdict.muted_for) chat.timeOut(message.userId, verdict.muted_for);
}

/**
 * The `id` makes trying again safe: a first try whose reply was lost does not refuse the second.
 * @param {ChatMessage} message
 * @param {string} guard
 * @returns {Promise<Verdict>}
 */
async function check({ id, userId, channelId, text }, guard) {
  const body = JSON.stringify({ id, nick: userId, room: channelId, message: text });
  const headers = { authorization: `Bearer ${process.env.ECHOGUARD_API_TOKEN ?? ""}` };
  for (let tries = 0; tries < TRIES; tries++) {
    const reply = await fetch(`${guard}/v1/check`, { method: "POST", headers, body, signal: AbortSignal.timeout(1000) }).catch(() => null);
    if (reply?.ok) return /** @type {Verdict} */ (await reply.json());
    if (reply && reply.status < 500) throw new Error(await reply.text());
  }
  console.warn("the guard does not answer, so the message stays");
  return { allowed: true };
}
