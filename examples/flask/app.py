"""A site's post handler that asks `echoguard serve` over HTTP.

    flask --app examples/flask/app.py run
    curl -i localhost:5000/comments -d user=ann -d text=first
"""

import os

import requests
from flask import Flask, request

GUARD = os.environ.get("ECHOGUARD_URL", "http://127.0.0.1:8081")
TOKEN = os.environ.get("ECHOGUARD_API_TOKEN", "")

app = Flask(__name__)
comments: list[tuple[str, str]] = []


def seconds_to_wait(user: str, text: str) -> int:
    """0 when the message may be sent. Raises ValueError for one that is past the limits."""
    try:
        reply = requests.post(
            f"{GUARD}/v1/check",
            json={"nick": user, "message": text},
            headers={"Authorization": f"Bearer {TOKEN}"} if TOKEN else {},
            timeout=0.5,
        )
    except (requests.ConnectionError, requests.Timeout):
        app.logger.warning("the guard does not answer, so the comment passes unchecked")
        return 0
    if reply.status_code in (400, 413):
        raise ValueError(reply.json()["detail"])
    reply.raise_for_status()
    return int(reply.json().get("retry_after", 0))


@app.post("/comments")
def post_comment() -> tuple[dict[str, str], int]:
    # A real site takes the user from its session, never from the form.
    user, text = request.form["user"], request.form["text"]
    try:
        wait = seconds_to_wait(user, text)
    except ValueError as error:
        return {"notice": str(error)}, 400
    if wait:
        return {"notice": f"You just said that. Try again in {wait} s."}, 429
    comments.append((user, text))
    return {"notice": "Posted."}, 201
