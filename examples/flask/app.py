"""A comment section that refuses repeats, on Redis, with the reminder.

flask --app examples/flask/app.py run
curl -i localhost:5000/comments -d user=ann -d text=first
"""

import os

from echoguard import RedisGuard
from flask import Flask, request

app = Flask(__name__)
guard = RedisGuard(os.environ.get("REDIS_URL", "redis://127.0.0.1"))
comments: list[tuple[str, str]] = []


@app.post("/comments")
def post_comment() -> tuple[dict[str, str], int]:
    # A real site takes the user from its session, never from the form.
    user, text = request.form["user"], request.form["text"]
    try:
        verdict = guard.check(user, text)
    except ValueError as error:
        return {"notice": str(error)}, 400
    if not verdict.allowed:
        return {"notice": f"You just said that. Try again in {verdict.retry_after} s."}, 429
    comments.append((user, text))
    return {"notice": "Posted."}, 201
