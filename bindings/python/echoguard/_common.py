"""What every guard can do without waiting."""

import json
from typing import Self, Unpack, cast

from ._native import Engine
from ._settings import Health, PolicySettings, Stats, to_json


class Common:
    _engine: Engine

    @classmethod
    def _of(cls, engine: Engine) -> Self:
        raise NotImplementedError

    @property
    def policy(self) -> str:
        """The policy in force, as a policy file."""
        return self._engine.policy()

    def with_policy(self, **settings: Unpack[PolicySettings]) -> Self:
        """A guard on the same state under another policy."""
        return self._of(self._engine.derive(None, to_json(settings)))

    def in_namespace(self, namespace: str, **settings: Unpack[PolicySettings]) -> Self:
        """A guard on the same store whose senders never meet those of another namespace."""
        return self._of(self._engine.derive(namespace, to_json(settings)))

    def stats(self) -> Stats:
        """What this process holds."""
        return cast(Stats, json.loads(self._engine.status())["stats"])


class OnRedis(Common):
    def health(self) -> Health:
        """Whether Redis answers, and what an operator should know about it."""
        return cast(Health, json.loads(self._engine.status())["health"])
