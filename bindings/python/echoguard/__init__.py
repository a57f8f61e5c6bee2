"""A flood guard for chat: no nickname sends the same message twice within 120 seconds.

>>> guard = Guard()
>>> guard.check("ann", "hello").allowed
True
>>> guard.check("ann", "hello").retry_after
120
"""

import os

from ._asyncio import AsyncRedisGuard
from ._blocking import Guard, RedisGuard
from ._native import Earlier, ManualClock, Muted, Unavailable, Verdict, note_fork
from ._settings import Fields, Message

__all__ = [
    "AsyncRedisGuard",
    "Earlier",
    "Fields",
    "Guard",
    "ManualClock",
    "Message",
    "Muted",
    "RedisGuard",
    "Unavailable",
    "Verdict",
]

os.register_at_fork(after_in_child=note_fork)
