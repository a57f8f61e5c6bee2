"""The types of settings and of a message's fields."""

import json
import os
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Literal, TypedDict

Name = str | int
Duration = float | str | timedelta
"""A number of seconds, a text such as "2m", or a timedelta."""
Path = str | os.PathLike[str]


class Fields(TypedDict, total=False):
    """What a message may have besides its nickname and text."""

    space: Name | None
    room: Name | None
    id: Name | None
    attachment: Name | Iterable[Name] | None
    role: Name | Iterable[Name] | None
    ts: float | None
    newcomer: bool | None


class Message(Fields):
    """One message of a batch."""

    nick: Name
    message: str


class PolicySettings(TypedDict, total=False):
    """The rules. `policy` is a file's path or its tables; the others override it."""

    policy: Path | Mapping[str, object] | None
    preset: Literal["default", "community", "live"] | None
    window: Duration | None
    match: Literal["exact", "visible", "folded"] | None


class Settings(PolicySettings, total=False):
    """`max_memory` is in bytes."""

    max_memory: int | None


class RedisSettings(Settings, total=False):
    """Each means what the flag of `echoguard serve` does."""

    key_prefix: str | None
    on_outage: Literal["fallback", "allow", "fail"] | None
    redis_deadline: Duration | None
    redis_ca: Path | None
    redis_cert: Path | None
    redis_key: Path | None


class Stats(TypedDict):
    """What this process holds."""

    windows: int
    bytes: int
    evicted: int


class Health(TypedDict):
    """Whether Redis answers, and what an operator should know about it."""

    up: bool
    problem: str | None
    warnings: list[str]


def _plain(value: object) -> object:
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a setting cannot be {value!r}")


def to_json(value: object) -> str:
    """Settings as the native half reads them."""
    return json.dumps(value, default=_plain)
