from collections.abc import Iterable
from typing import Self, Unpack, final

from ._settings import Duration, Fields, Message, Name

class Unavailable(ConnectionError):
    """Redis is away, busy or turns the guard down, and the call cannot do without it."""

@final
class Verdict:
    """The guard's answer. Test `allowed`: the verdict itself is neither true nor false."""

    @property
    def allowed(self) -> bool: ...
    @property
    def rule(self) -> str | None: ...
    @property
    def retry_after(self) -> int | None: ...
    @property
    def retry_after_ms(self) -> int | None: ...
    @property
    def replayed(self) -> bool: ...
    @property
    def degraded(self) -> bool: ...
    @property
    def shadow(self) -> list[str]: ...
    @property
    def muted_for(self) -> int | None: ...
    @property
    def earlier(self) -> list[Earlier]: ...

@final
class Earlier:
    """A message that a refusal repeats."""

    id: str
    room: str
    nick: str

@final
class Muted:
    """A running mute. `remaining` is in seconds."""

    nick: str
    space: str
    room: str
    remaining: float

@final
class ManualClock:
    """A clock for tests, which moves only when told to."""

    def set(self, seconds: float) -> None: ...

@final
class Engine:
    @staticmethod
    def embedded(settings: str, clock: ManualClock | None, snapshot: bytes | None) -> Engine: ...
    @staticmethod
    def on_redis(url: str, settings: str, clock: ManualClock | None, is_async: bool) -> Engine: ...
    def derive(self, namespace: str | None, settings: str) -> Engine: ...
    def policy(self) -> str: ...
    def status(self) -> str: ...
    def save(self) -> bytes: ...

def note_fork() -> None: ...

class Calls:
    def __new__(cls, engine: Engine) -> Self: ...
    def check(self, nick: Name, message: str, **fields: Unpack[Fields]) -> Verdict:
        """Decides whether a message may be sent and, if so, starts its window."""
    def check_batch(self, messages: Iterable[Message]) -> list[Verdict]:
        """Checks dictionaries of `nick`, `message` and other fields, in order."""
    def peek(self, nick: Name, message: str, **fields: Unpack[Fields]) -> Verdict:
        """The verdict that `check` would give. Records nothing."""
    def remaining(self, nick: Name, message: str, **fields: Unpack[Fields]) -> float | None:
        """The seconds that the message must wait, or None. Records nothing."""
    def record(self, nick: Name, message: str, **fields: Unpack[Fields]) -> None:
        """Starts the message's window without asking."""
    def record_past(
        self, nick: Name, message: str, age: Duration, **fields: Unpack[Fields]
    ) -> None:
        """Starts the window of a message that was accepted `age` ago."""
    def release(self, nick: Name, message: str, **fields: Unpack[Fields]) -> None:
        """Takes back a message that was allowed but could not be delivered."""
    def mute(
        self, nick: Name, duration: Duration, *, space: Name | None = None, room: Name | None = None
    ) -> None:
        """Mutes a sender in a space, or in a room that has no space."""
    def unmute(self, nick: Name, *, space: Name | None = None, room: Name | None = None) -> None:
        """Ends a sender's mute, and forgets their strikes."""
    def mutes(self, *, space: Name | None = None, room: Name | None = None) -> list[Muted]:
        """Who is muted in a place."""
    def all_mutes(self) -> list[Muted]:
        """Who is muted anywhere."""
