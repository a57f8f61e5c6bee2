// The package's classes. `types.d.ts` says what each call means.
"use strict";

const { Unavailable, errorOf, rethrow, toJson, verdictOf, verdictOfWait } = require("./wire.cjs");

/** @type {any} */
// @ts-expect-error: the native half is built, and has no types.
const native = require("./echoguard.node");

/**
 * @import { Duration, Message, Place, PolicySettings, RedisSettings, Sender } from "./types.js"
 * @typedef {(answer: any) => unknown} Convert
 * @typedef {{convert: Convert, resolve: (it: unknown) => void, reject: (it: Error) => void}} Waiter
 */

/** Enough to share a round trip, and few enough that Redis works while the next are gathered. */
const MOST_AT_ONCE = 64;

/** @type {Convert} */
const asItIs = (answer) => answer;
/** @type {Convert} */
const verdictsOf = (answers) => answers.map(verdictOf);
/** @type {(value: unknown) => boolean} */
const isStringOrMissing = (value) => value === undefined || typeof value === "string";

/**
 * @template T
 * @param {() => T} work
 */
function natively(work) {
  try {
    return work();
  } catch (thrown) {
    return rethrow(thrown);
  }
}

function emitWarnings() {
  for (const text of native.warnings()) process.emitWarning(text, "EchoguardWarning");
}

class ManualClock {
  native = native.Clock.start();

  /** @param {number} seconds */
  set(seconds) {
    natively(() => this.native.set(seconds));
  }
}

class Calls {
  /** @param {any} engine */
  constructor(engine) {
    this.engine = engine;
  }

  /** @type {(call: object, convert: Convert) => unknown} */
  run(call, convert) {
    return convert(JSON.parse(natively(() => this.engine.run(toJson(call)))));
  }

  /** @param {Message} message */
  check(message) {
    return this.run({ check: message ?? null }, verdictOf);
  }

  /** @param {Message[]} messages */
  checkBatch(messages) {
    return this.run({ checkBatch: messages ?? null }, verdictsOf);
  }

  /** @param {Message} message */
  peek(message) {
    return this.run({ peek: message ?? null }, verdictOf);
  }

  /** @param {Message} message */
  remaining(message) {
    return this.run({ remaining: message ?? null }, asItIs);
  }

  /** @param {Message} message */
  record(message) {
    return this.run({ record: message ?? null }, asItIs);
  }

  /** @type {(message: Message, age: Duration) => unknown} */
  recordPast(message, age) {
    return this.run({ recordPast: [message, age] }, asItIs);
  }

  /** @param {Message} message */
  release(message) {
    return this.run({ release: message ?? null }, asItIs);
  }

  /** @type {(sender: Sender, duration: Duration) => unknown} */
  mute(sender, duration) {
    return this.run({ mute: [sender, duration] }, asItIs);
  }

  /** @param {Sender} sender */
  unmute(sender) {
    return this.run({ unmute: sender ?? null }, asItIs);
  }

  /** @param {Place} place */
  mutes(place = {}) {
    return this.run({ mutes: place }, asItIs);
  }

  allMutes() {
    return this.run({ allMutes: null }, asItIs);
  }

  get policy() {
    return this.engine.policy();
  }

  /** @param {PolicySettings} settings */
  withPolicy(settings) {
    return this.inNamespace(undefined, settings);
  }

  /** @type {(namespace: string | undefined, settings?: PolicySettings) => Calls} */
  inNamespace(namespace, settings = {}) {
    const engine = natively(() => this.engine.derive(toJson(settings), namespace));
    return Reflect.construct(this.constructor, [engine]);
  }

  stats() {
    return JSON.parse(this.engine.status()).stats;
  }
}

function embedded(/** @type {any} */ { clock, snapshot, ...settings }) {
  return natively(() => native.embedded(toJson(settings), clock?.native, snapshot));
}

class Guard extends Calls {
  /** @param {object} settings or, from `inNamespace`, an engine */
  constructor(settings = {}) {
    super(settings instanceof native.Engine ? settings : embedded(settings));
  }

  /** @param {Message} given */
  check(given) {
    const { nick, message, space, room, id, attachment, role, ts, newcomer } = given ?? {};
    const isOnlyStrings =
      typeof nick === "string" &&
      typeof message === "string" &&
      isStringOrMissing(space) &&
      isStringOrMissing(room) &&
      isStringOrMissing(id) &&
      (attachment ?? role ?? ts ?? newcomer) === undefined;
    if (!isOnlyStrings) return super.check(given);
    // Strings cross faster than JSON does.
    const answer = natively(() => this.engine.check(nick, message, space, room, id));
    return typeof answer === "number" ? verdictOfWait(answer) : verdictOf(JSON.parse(answer));
  }

  save() {
    return this.engine.save();
  }
}

class RedisGuard extends Calls {
  /** @type {string[]} */
  #calls = [];
  /** @type {Waiter[]} */
  #waiters = [];

  /** @param {unknown} engine */
  constructor(engine) {
    if (!(engine instanceof native.Engine)) throw new TypeError("use RedisGuard.connect(url)");
    super(engine);
  }

  /** @type {(url: string, settings?: RedisSettings & {clock?: any}) => Promise<RedisGuard>} */
  static async connect(url, { clock, ...settings } = {}) {
    if (typeof url !== "string") throw new TypeError("`url` must be a string");
    emitWarnings();
    const connecting = natively(() => native.connect(url, toJson(settings), clock?.native));
    return new RedisGuard(await connecting.catch(rethrow).finally(emitWarnings));
  }

  /**
   * Calls that are made in one turn of the event loop cross together.
   * @type {(call: object, convert: Convert) => Promise<unknown>}
   */
  run(call, convert) {
    return new Promise((resolve, reject) => {
      this.#calls.push(toJson(call));
      this.#waiters.push({ convert, resolve, reject });
      if (this.#calls.length === 1) process.nextTick(() => this.#send());
      if (this.#calls.length === MOST_AT_ONCE) this.#send();
    });
  }

  async #send() {
    const calls = this.#calls.splice(0);
    const waiters = this.#waiters.splice(0);
    if (calls.length === 0) return;
    try {
      const results = JSON.parse(await this.engine.runAll(`[${calls.join()}]`));
      waiters.forEach(({ convert, resolve, reject }, index) => {
        const { Ok: answer, Err: failure } = results[index];
        if (failure) reject(errorOf(failure));
        else resolve(convert(answer));
      });
    } catch (error) {
      for (const { reject } of waiters) reject(/** @type {Error} */ (error));
    }
    emitWarnings();
  }

  health() {
    return JSON.parse(this.engine.status()).health;
  }
}

module.exports = { Guard, ManualClock, RedisGuard, Unavailable };
