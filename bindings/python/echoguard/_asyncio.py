"""The guard for asyncio."""

from collections.abc import Iterable
from typing import Any, Self, Unpack, cast

from ._common import OnRedis
from ._native import Calls, Engine, ManualClock, Muted, Verdict
from ._settings import Duration, Fields, Message, Name, RedisSettings, to_json


class AsyncRedisGuard(OnRedis):
    """A `RedisGuard` whose calls are awaited. Concurrent calls share round trips.

    Making one connects, and blocks while it does. A cancelled check may still count.
    """

    # On an engine for asyncio, each native call returns a future of its answer.
    _calls: Any

    def __new__(
        cls, url: str, *, clock: ManualClock | None = None, **settings: Unpack[RedisSettings]
    ) -> Self:
        return cls._of(Engine.on_redis(url, to_json(settings), clock, True))

    @classmethod
    def _of(cls, engine: Engine) -> Self:
        guard = object.__new__(cls)
        guard._engine = engine
        guard._calls = Calls(engine)
        return guard

    async def check(self, nick: Name, message: str, **fields: Unpack[Fields]) -> Verdict:
        """Decides whether a message may be sent and, if so, starts its window."""
        return cast(Verdict, await self._calls.check(nick, message, **fields))

    async def check_batch(self, messages: Iterable[Message]) -> list[Verdict]:
        """Checks dictionaries of `nick`, `message` and other fields, in order."""
        return cast("list[Verdict]", await self._calls.check_batch(messages))

    async def peek(self, nick: Name, message: str, **fields: Unpack[Fields]) -> Verdict:
        """The verdict that `check` would give. Records nothing."""
        return cast(Verdict, await self._calls.peek(nick, message, **fields))

    async def remaining(self, nick: Name, message: str, **fields: Unpack[Fields]) -> float | None:
        """The seconds that the message must wait, or None. Records nothing."""
        return cast("float | None", await self._calls.remaining(nick, message, **fields))

    async def record(self, nick: Name, message: str, **fields: Unpack[Fields]) -> None:
        """Starts the message's window without asking."""
        await self._calls.record(nick, message, **fields)

    async def record_past(
        self, nick: Name, message: str, age: Duration, **fields: Unpack[Fields]
    ) -> None:
        """Starts the window of a message that was accepted `age` ago."""
        await self._calls.record_past(nick, message, age, **fields)

    async def release(self, nick: Name, message: str, **fields: Unpack[Fields]) -> None:
        """Takes back a message that was allowed but could not be delivered."""
        await self._calls.release(nick, message, **fields)

    async def mute(
        self, nick: Name, duration: Duration, *, space: Name | None = None, room: Name | None = None
    ) -> None:
        """Mutes a sender in a space, or in a room that has no space."""
        await self._calls.mute(nick, duration, space=space, room=room)

    async def unmute(
        self, nick: Name, *, space: Name | None = None, room: Name | None = None
    ) -> None:
        """Ends a sender's mute, and forgets their strikes."""
        await self._calls.unmute(nick, space=space, room=room)

    async def mutes(self, *, space: Name | None = None, room: Name | None = None) -> list[Muted]:
        """Who is muted in a place."""
        return cast("list[Muted]", await self._calls.mutes(space=space, room=room))

    async def all_mutes(self) -> list[Muted]:
        """Who is muted anywhere."""
        return cast("list[Muted]", await self._calls.all_mutes())
