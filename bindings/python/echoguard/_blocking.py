"""The guards whose calls return their answers. The calls are native: see `_native.pyi`."""

from typing import Self, Unpack

from ._common import Common, OnRedis
from ._native import Calls, Engine, ManualClock
from ._settings import RedisSettings, Settings, to_json


class Blocking(Calls, Common):
    @classmethod
    def _of(cls, engine: Engine) -> Self:
        return Calls.__new__(cls, engine)


class Guard(Blocking):
    """A guard whose state is in this process. It never waits, so asyncio can call it too."""

    def __new__(
        cls,
        *,
        snapshot: bytes | None = None,
        clock: ManualClock | None = None,
        **settings: Unpack[Settings],
    ) -> Self:
        return cls._of(Engine.embedded(to_json(settings), clock, snapshot))

    def save(self) -> bytes:
        """The windows and mutes, which `Guard(snapshot=...)` takes up again."""
        return self._engine.save()


class RedisGuard(Blocking, OnRedis):
    """A guard whose state is in Redis. Keep one, and share it between threads and forks."""

    def __new__(
        cls, url: str, *, clock: ManualClock | None = None, **settings: Unpack[RedisSettings]
    ) -> Self:
        return cls._of(Engine.on_redis(url, to_json(settings), clock, False))
