import asyncio
import copy
import doctest
import json
import os
import signal
import sys
import threading
import time
import tomllib
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import echoguard
import pytest
from echoguard import AsyncRedisGuard, Guard, ManualClock, RedisGuard, Unavailable

CASES = [
    json.loads(line)
    for name in ("timelines", "floods")
    for line in Path(f"crates/echoguard/tests/guard/{name}.jsonl").read_text().splitlines()
]
PROGRAM = Path(os.environ.get("CARGO_TARGET_DIR", "target")) / "debug/echoguard"


class Awaited:
    """An AsyncRedisGuard whose calls block, each on a new event loop."""

    def __init__(self, *args, **settings):
        self.guard = AsyncRedisGuard(*args, **settings)

    def __getattr__(self, name):
        return lambda *args, **fields: asyncio.run(getattr(self.guard, name)(*args, **fields))


@pytest.fixture(params=[Guard, RedisGuard, Awaited])
def make(request):
    if request.param is Guard:
        return Guard
    url = request.getfixturevalue("redis").url
    prefixes = (f"{number}:" for number in range(1000))
    return lambda **settings: request.param(
        url, key_prefix=next(prefixes), redis_deadline=10, **settings
    )


def test_the_shared_timelines(make):
    for case in CASES:
        clock = ManualClock()
        guard = make(policy=tomllib.loads(case["policy"]), clock=clock)
        for step in case["steps"]:
            fields = copy.deepcopy(step)
            clock.set(fields.pop("ts"))
            expected = fields.pop("expect")
            verdict = guard.check(**fields)
            assert set(expected.pop("earlier", [])) <= {it.id for it in verdict.earlier}
            found = {name: getattr(verdict, name) for name in expected}
            assert found == expected, (case["name"], step)


def test_every_call(make):
    guard = make(policy={"mute": {}}, window=timedelta(minutes=1), clock=ManualClock())
    assert guard.remaining("ann", "hi") is None
    guard.record("ann", "hi")
    assert guard.peek("ann", "hi").retry_after == 60
    guard.release("ann", "hi")
    guard.record_past("ann", "old", "15s")
    assert guard.remaining("ann", "old") == 45
    batch = guard.check_batch([{"nick": "ann", "message": "hi", "room": 7}] * 2)
    assert [verdict.rule for verdict in batch] == [None, "repeat"]
    guard.mute(42, 30, space="club")
    assert guard.check("42", "hi", space="club", room="a").rule == "mute"
    assert [(it.nick, it.remaining) for it in guard.mutes(space="club")] == [("42", 30)]
    guard.unmute(42, space="club")
    assert guard.all_mutes() == []


def test_snapshots_namespaces_and_policy_files(tmp_path):
    (tmp_path / "policy.toml").write_text("[repeat]\r\nwindow = '1h'", encoding="utf-16")
    guard = Guard(policy=tmp_path / "policy.toml")
    guard.check("ann", "hi")
    assert guard.stats()["windows"] == 1
    assert Guard(snapshot=guard.save()).check("ann", "hi").retry_after > 3000
    assert not guard.with_policy(window=5).check("ann", "hi").allowed
    assert guard.in_namespace("other").check("ann", "hi").allowed
    assert tomllib.loads(guard.policy)["repeat"]["window"] == "1h"


@pytest.mark.parametrize(
    ("call", "error", "field"),
    [
        (lambda: Guard().check("", "hi"), ValueError, "nick"),
        (lambda: Guard().check(1.5, "hi"), TypeError, "nick"),
        (lambda: Guard().check("ann", b"hi"), TypeError, "message"),
        (lambda: Guard().check("ann", "x" * 70_000), ValueError, "message"),
        (lambda: Guard().check("ann", "hi", channel="a"), TypeError, "channel"),
        (lambda: Guard().check("ann", "hi", role=b"mod"), TypeError, "role"),
        (lambda: Guard().check("ann", "hi", ts=float("nan")), ValueError, "ts"),
        (lambda: Guard().check_batch([{"nick": "ann"}]), TypeError, "message"),
        (lambda: Guard(policy={"mute": {}}).mute("ann", -1), ValueError, "duration"),
        (lambda: Guard(preset="strict"), ValueError, "preset"),
        (lambda: Guard(windw=5), TypeError, "windw"),
        (lambda: Guard(policy={"slow": {"messages": 0}}), ValueError, "slow.messages"),
        (lambda: Guard(policy="missing.toml"), ValueError, "missing.toml"),
        (lambda: RedisGuard("http://127.0.0.1"), ValueError, "url"),
        (lambda: bool(Guard().check("ann", "hi")), TypeError, "verdict.allowed"),
    ],
)
def test_bad_input_names_its_field(call, error, field):
    with pytest.raises(error, match=field):
        call()


def test_a_lone_surrogate_is_one_replacement_character(make):
    guard = make(match="exact")
    assert guard.check("\ud83d", "cut \ud83d").allowed
    assert not guard.check("\ufffd", "cut \ufffd").allowed


def test_a_package_and_a_service_share_windows(start, redis):
    service = start(
        PROGRAM, "serve", "--no-chat", "--api-listen=127.0.0.1:{port}", "--redis", redis.url
    )
    assert RedisGuard(redis.url).check("ann", "hi", room="a").allowed
    body = b'{"nick": "ann", "message": "hi", "room": "a"}'
    with urllib.request.urlopen(f"http://127.0.0.1:{service.port}/v1/check", body) as reply:
        assert json.load(reply)["rule"] == "repeat"


def test_the_flask_site_under_gunicorn_lets_one_of_100_copies_through(start, redis):
    flags = ["--preload", "--workers=4", "--bind=127.0.0.1:{port}", "--chdir=examples/flask"]
    site = start(sys.executable, "-m", "gunicorn", *flags, "app:app", REDIS_URL=redis.url)

    def comment(text):
        url = f"http://127.0.0.1:{site.port}/comments"
        try:
            return urllib.request.urlopen(url, f"user=ann&text={text}".encode()).status
        except urllib.error.HTTPError as error:
            return error.status

    with ThreadPoolExecutor(100) as pool:
        assert sorted(pool.map(comment, ["first"] * 100)) == [201] + [429] * 99
    assert comment("x" * 70_000) == 400


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_an_embedded_guard_warns_in_a_forked_child():
    guard = Guard()
    if (child := os.fork()) == 0:
        status = 1
        try:
            with pytest.warns(RuntimeWarning, match="shares nothing"):
                guard.check("ann", "hi")
            status = 0
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0


def test_an_outage_is_logged_and_written_back_while_nobody_calls(redis, caplog):
    guard = RedisGuard(redis.url)
    redis.send_signal(signal.SIGSTOP)
    assert guard.check("ann", "first").degraded
    assert guard.check("ann", "hi").degraded
    with pytest.raises(Unavailable):
        guard.record("ann", "other")
    assert not guard.health()["up"]
    assert any(it.name == "echoguard" and it.levelname == "WARNING" for it in caplog.records)
    redis.send_signal(signal.SIGCONT)
    other = RedisGuard(redis.url)
    for _ in range(200):
        if other.remaining("ann", "hi"):
            return
        time.sleep(0.05)
    raise AssertionError("nothing was written back")


def test_other_threads_run_and_ctrl_c_works_during_a_wait(redis):
    guard = RedisGuard(redis.url, redis_deadline=60)
    redis.send_signal(signal.SIGSTOP)
    threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        guard.check("ann", "hi")
    redis.send_signal(signal.SIGCONT)
    verdict = guard.check("ann", "next")
    assert verdict.allowed and not verdict.degraded


def test_a_cancelled_task_leaves_the_others_their_own_verdicts(redis):
    async def main():
        guard = AsyncRedisGuard(redis.url, redis_deadline=60)
        redis.send_signal(signal.SIGSTOP)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(guard.check("bob", "hi"), 0.1)
        redis.send_signal(signal.SIGCONT)
        return await asyncio.gather(*(guard.check("ann", str(n // 2)) for n in range(500)))

    assert [verdict.allowed for verdict in asyncio.run(main())] == [True, False] * 250


def test_the_docstrings_example():
    assert doctest.testmod(echoguard) == (0, 3)
