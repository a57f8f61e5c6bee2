"""The Python package and its peers.

Usage: python packages.py WAY REDIS_URL LOG. Prints the seconds taken and the messages allowed.
"""

import asyncio
import json
import sys
import time
from collections.abc import Awaitable, Callable
from datetime import timedelta
from hashlib import md5
from pathlib import Path

import limits
import redis.asyncio
import throttled
from echoguard import AsyncRedisGuard, Guard, RedisGuard

TASKS = 256
way, url, log = sys.argv[1:]
rows = map(json.loads, Path(log).read_bytes().splitlines())
messages: list[tuple[str, str]] = [(row["nick"], row["message"]) for row in rows]


def key(nick: str, text: str) -> str:
    return nick + md5(text.encode()).hexdigest()


def by_hand(nick: str, text: str) -> bool:
    name = key(nick, text)
    return bool(client.set(name, 1, nx=True, ex=120)) or not client.ttl(name)


async def by_hand_async(nick: str, text: str) -> bool:
    name = key(nick, text)
    return bool(await pool.set(name, 1, nx=True, ex=120)) or not await pool.ttl(name)


async def ours_async(nick: str, text: str) -> bool:
    return (await async_guard.check(nick, text)).allowed


async def concurrently(allows: Callable[[str, str], Awaitable[bool]]) -> int:
    queue = iter(messages)

    async def task() -> int:
        return sum([await allows(nick, text) for nick, text in queue])

    return sum(await asyncio.gather(*(task() for _ in range(TASKS))))


guard = RedisGuard(url) if way == "RedisGuard" else Guard()
async_guard = AsyncRedisGuard(url)
client = redis.Redis.from_url(url, single_connection_client=True)
pool = redis.asyncio.Redis.from_url(url, max_connections=TASKS)
throttle = throttled.Throttled(
    using="gcra",
    quota=throttled.per_duration(timedelta(seconds=120), 1),
    store=throttled.MemoryStore(options={"MAX_SIZE": len(messages)}),
)
limiter = limits.strategies.FixedWindowRateLimiter(limits.storage.MemoryStorage())
rule = limits.RateLimitItemPerSecond(1, 120)

start = time.perf_counter()
match way:
    case "Guard" | "RedisGuard":
        allowed = sum(guard.check(nick, text).allowed for nick, text in messages)
    case "throttled-py":
        allowed = sum(not throttle.limit(nick + text).limited for nick, text in messages)
    case "limits":
        allowed = sum(limiter.hit(rule, nick, text) for nick, text in messages)
    case "redis-py":
        allowed = sum(by_hand(nick, text) for nick, text in messages)
    case _:
        check = ours_async if way == "AsyncRedisGuard" else by_hand_async
        allowed = asyncio.run(concurrently(check))
print(time.perf_counter() - start, allowed)
