/** A name or an id. Give an id past 2^53 as a string or a bigint. */
export type Name = string | number | bigint;
/** A number of seconds, or a text such as `"2m"`. */
export type Duration = number | string;

export interface Place {
  /** The server, channel owner or site that the room belongs to. */
  space?: Name | null;
  room?: Name | null;
}

export interface Sender extends Place {
  nick: Name;
}

export interface Message extends Sender {
  message: string;
  /** Makes a retry safe, marks an edit, and comes back in `earlier`. */
  id?: Name | null;
  attachment?: Name | readonly Name[] | null;
  role?: Name | readonly Name[] | null;
  /** When it was sent: a date, or Unix seconds. */
  ts?: Date | number | null;
  newcomer?: boolean | null;
}

interface Details {
  /** This id was allowed before. */
  readonly replayed: boolean;
  /** It was decided without Redis. */
  readonly degraded: boolean;
  /** The rules in shadow that would have refused it. */
  readonly shadow: readonly string[];
  /** The seconds of the mute that this refusal started. */
  readonly mutedFor?: number;
  /** The copies that got through, oldest first. */
  readonly earlier: readonly { id: string; room: string; nick: string }[];
}

/** The guard's answer. Test `allowed`: like any object, a verdict is always truthy. */
export type Verdict = Details &
  Readonly<
    | { allowed: true; rule?: undefined; retryAfter?: undefined; retryAfterMs?: undefined }
    | { allowed: false; rule: string; retryAfter: number; retryAfterMs: number }
  >;

/** A running mute. `remaining` is in seconds. */
export interface Muted {
  nick: string;
  space: string;
  room: string;
  remaining: number;
}

export interface PolicySettings {
  /** A policy file's path, or its tables. The other three settings override it. */
  policy?: string | object;
  preset?: "default" | "community" | "live";
  window?: Duration;
  match?: "exact" | "visible" | "folded";
}

export interface Settings extends PolicySettings {
  /** In bytes. */
  maxMemory?: number;
  clock?: ManualClock;
}

/** Each means what the flag of `echoguard serve` does. */
export interface RedisSettings extends Settings {
  keyPrefix?: string;
  onOutage?: "fallback" | "allow" | "fail";
  redisDeadline?: Duration;
  redisCa?: string;
  redisCert?: string;
  redisKey?: string;
}

type Answer<T, IsAsync> = IsAsync extends true ? Promise<T> : T;

declare class Calls<IsAsync> {
  /** Decides whether a message may be sent and, if so, starts its window. */
  check(message: Message): Answer<Verdict, IsAsync>;
  /** Checks messages in order. If any is invalid, none is checked. */
  checkBatch(messages: readonly Message[]): Answer<Verdict[], IsAsync>;
  /** The verdict that `check` would give. Records nothing. */
  peek(message: Message): Answer<Verdict, IsAsync>;
  /** The seconds that the message must wait, or `null`. Records nothing. */
  remaining(message: Message): Answer<number | null, IsAsync>;
  /** Starts the message's window without asking. */
  record(message: Message): Answer<null, IsAsync>;
  /** Starts the window of a message that was accepted `age` ago. */
  recordPast(message: Message, age: Duration): Answer<null, IsAsync>;
  /** Takes back a message that was allowed but could not be delivered. */
  release(message: Message): Answer<null, IsAsync>;
  /** Mutes a sender in a space, or in a room that has no space. */
  mute(sender: Sender, duration: Duration): Answer<null, IsAsync>;
  /** Ends a sender's mute, and forgets their strikes. */
  unmute(sender: Sender): Answer<null, IsAsync>;
  /** Who is muted in a place. */
  mutes(place?: Place): Answer<Muted[], IsAsync>;
  /** Who is muted anywhere. */
  allMutes(): Answer<Muted[], IsAsync>;
  /** The policy in force, as a policy file. */
  readonly policy: string;
  /** A guard on the same state under another policy. */
  withPolicy(settings: PolicySettings): this;
  /** A guard on the same store whose senders never meet those of another namespace. */
  inNamespace(namespace: string, settings?: PolicySettings): this;
  /** What this process holds. */
  stats(): { windows: number; bytes: number; evicted: number };
}

/** A guard whose state is in this process. Its calls answer at once. */
export class Guard extends Calls<false> {
  constructor(settings?: Settings & { snapshot?: Buffer });
  /** The windows and mutes, which `new Guard({ snapshot })` takes up again. */
  save(): Buffer;
}

/** A guard whose state is in Redis. Keep one: concurrent calls share round trips. */
export class RedisGuard extends Calls<true> {
  private constructor();
  static connect(url: string, settings?: RedisSettings): Promise<RedisGuard>;
  /** Whether Redis answers, and what an operator should know about it. */
  health(): { up: boolean; problem: string | null; warnings: string[] };
}

/** A clock for tests, which moves only when told to. */
export class ManualClock {
  /** Moves to this many seconds after the clock's start. */
  set(seconds: number): void;
}

/** Redis is away, busy or turns the guard down, and the call cannot do without it. */
export class Unavailable extends Error {}

export {};
