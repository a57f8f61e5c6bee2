import os
import socket
import subprocess
import time

import pytest


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def start():
    """Starts a server that ends with the test. `{port}` in its command is a free port."""
    started = []

    def start(*command, **env):
        port = free_port()
        words = [str(word).format(port=port) for word in command]
        process = subprocess.Popen(words, env=os.environ | env, stdout=subprocess.DEVNULL)
        started.append(process)
        process.port = port
        for _ in range(600):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    return process
            time.sleep(0.05)
        raise AssertionError(f"{command[0]} does not start")

    yield start
    for process in reversed(started):
        process.send_signal(subprocess.signal.SIGCONT)
        process.terminate()
        process.wait()


@pytest.fixture
def redis(start):
    program = os.environ.get("REDIS_SERVER", "redis-server")
    server = start(program, "--port", "{port}", "--bind", "127.0.0.1", "--save", "")
    server.url = f"redis://127.0.0.1:{server.port}"
    return server
