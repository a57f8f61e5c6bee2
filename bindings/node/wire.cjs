// JavaScript's values as the native half reads and writes them.
"use strict";

/** @typedef {import("./types.js").Verdict} Verdict */

class Unavailable extends Error {
  name = "Unavailable";
}

const ERRORS = { type: TypeError, value: RangeError, unavailable: Unavailable };
/** @type {readonly never[]} */
const NONE = Object.freeze([]);

/** @param {{kind: keyof typeof ERRORS, text: string}} failure */
function errorOf({ kind, text }) {
  return new ERRORS[kind](text);
}

/**
 * What the native half threw, as the error that the caller gets.
 * @param {any} thrown
 * @returns {never}
 */
function rethrow(thrown) {
  throw thrown.message.startsWith('{"kind"') ? errorOf(JSON.parse(thrown.message)) : thrown;
}

/**
 * A copy that JSON can carry.
 * @param {any} value
 * @param {string} field
 * @returns {unknown}
 */
function plain(value, field = "") {
  switch (typeof value) {
    case "string":
      return value.toWellFormed();
    case "bigint":
      return String(value);
    case "number":
      if (Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
      throw new RangeError(`\`${field}\` is ${value}; give a large id as a string or a bigint`);
    case "object":
      if (value === null) return null;
      if (value instanceof Date) return plain(value.getTime() / 1000, field);
      if (Array.isArray(value)) return value.map((item) => plain(item, field));
      return plainObject(value);
    default:
      return value;
  }
}

/** @param {Record<string, unknown>} object */
function plainObject(object) {
  /** @type {Record<string, unknown>} */
  const copy = {};
  for (const key in object) copy[key] = plain(object[key], key);
  return copy;
}

/** @param {unknown} value */
function toJson(value) {
  return JSON.stringify(plain(value));
}

/**
 * @param {any} written a verdict as the HTTP API writes it
 * @returns {Verdict}
 */
function verdictOf(written) {
  return {
    allowed: written.allowed,
    rule: written.rule,
    retryAfter: written.retry_after,
    retryAfterMs: written.retry_after_ms,
    replayed: written.replayed ?? false,
    degraded: written.degraded ?? false,
    shadow: written.shadow ?? NONE,
    mutedFor: written.muted_for,
    earlier: written.earlier ?? NONE,
  };
}

const ALLOWED = Object.freeze(verdictOf({ allowed: true }));

/**
 * @param {number} wait the milliseconds that the repeat rule asks for, or 0
 * @returns {Verdict}
 */
function verdictOfWait(wait) {
  if (wait === 0) return ALLOWED;
  const seconds = Math.ceil(wait / 1000);
  return verdictOf({ allowed: false, rule: "repeat", retry_after: seconds, retry_after_ms: wait });
}

module.exports = { Unavailable, errorOf, rethrow, toJson, verdictOf, verdictOfWait };
