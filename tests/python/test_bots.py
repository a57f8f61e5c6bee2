"""The example bots, fed through their libraries' own parsers, against stand-ins on loopback."""

import asyncio
import json
import time
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from itertools import count

import discord
import discord_bot
import telegram_bot
from aiogram import Bot
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import TelegramAPIServer
from aiohttp import web
from aiohttp.test_utils import RawTestServer

SCAM = "free game keys for everyone, take yours at https://keys.example/claim"
numbers = count(1)


def discord_user(number):
    return {"id": str(number), "username": f"u{number}", "discriminator": "0", "avatar": None}


def discord_message(author, channel, content, roles=(), **more):
    now = datetime.now(UTC)
    joined = (now - timedelta(hours=1)).isoformat()
    return {
        "id": str(discord.utils.time_snowflake(now) + next(numbers)),
        "guild_id": "1",
        "channel_id": str(channel),
        "author": discord_user(author),
        "member": {"roles": list(roles), "joined_at": joined, "flags": 0},
        "content": content,
        "type": 0,
        "attachments": [],
        "embeds": [],
    } | more


@asynccontextmanager
async def discord_server(monkeypatch, status=200):
    """Yields the function that sends an event, and the calls that the bot has made."""
    calls, errors = [], []

    async def answer(request):
        reply = discord_message(2, 19, "") | discord_user(2) | {"verify_key": "", "icon": None}
        reply |= {"name": "", "description": "", "bot_public": False, "owner": discord_user(3)}
        reply |= {"bot_require_code_grant": False, "user": discord_user(2), "roles": [], "flags": 0}
        if request.method != "GET":
            calls.append((request.method, request.path, await request.text()))
        code = 200 if request.method == "GET" else status
        return web.Response(
            body=json.dumps(reply).encode(), status=code, content_type="application/json"
        )

    async def on_error(event, *_):
        errors.append(event)

    async with RawTestServer(answer, host="127.0.0.1") as server, discord_bot.FloodBot() as bot:
        monkeypatch.setattr(discord.http.Route, "BASE", f"http://127.0.0.1:{server.port}")
        bot.on_error = on_error
        await bot.login("token")
        names = {10: "a", 11: "b", 12: "c", 13: "d", 19: "mod-log"}
        channels = [
            {"id": id, "name": name, "type": 0, "position": 0} for id, name in names.items()
        ]
        roles = [{"id": 1, "name": "@everyone"}, {"id": 5, "name": "mods", "permissions": "8192"}]
        bot._connection._add_guild_from_data({"id": 1, "channels": channels, "roles": roles})

        async def send(data, event="MESSAGE_CREATE"):
            bot._connection.parsers[event](data)
            handlers = [it for it in asyncio.all_tasks() if it.get_name().startswith("discord.py")]
            await asyncio.gather(*handlers)
            return f"/channels/{data['channel_id']}/messages/{data['id']}"

        yield send, calls
    assert errors == []


def paths(calls, method):
    return [path for made, path, _ in calls if made == method]


def test_discord_deletes_every_copy_of_a_scam_and_reports_once(monkeypatch):
    async def main(status):
        async with discord_server(monkeypatch, status) as (send, calls):
            sent = [await send(discord_message(7, 10 + n % 4, SCAM)) for n in range(8)]
        assert sorted(paths(calls, "DELETE")) == sorted(sent)
        assert paths(calls, "PATCH") == ["/guilds/1/members/7"]
        assert paths(calls, "POST") == ["/channels/19/messages"]

    # It goes on when it lacks a permission, and when a message is gone.
    for status in (200, 403, 404):
        asyncio.run(main(status))


def test_discord_spares_typo_fixes_photos_moderators_and_a_first_copy(monkeypatch):
    def photo(size):
        file = {"id": next(numbers), "filename": "image.png", "url": "", "proxy_url": ""}
        return discord_message(8, 10, "", attachments=[file | {"size": size}])

    async def main():
        async with discord_server(monkeypatch) as (send, calls):
            typo = discord_message(7, 10, "does anyone know when the evnet starts")
            await send(typo)
            for fix in ("event starts", "event starts?", "event starts today?"):
                edit = {"content": f"does anyone know when the {fix}"}
                edit["edited_timestamp"] = datetime.now(UTC).isoformat()
                await send(typo | edit, "MESSAGE_UPDATE")
            for n in range(4):
                await send(photo(1000 + n))
                await send(discord_message(9, 10 + n, SCAM, roles=["5"]))
            assert calls == []
            repeat = await send(photo(1000))
        assert paths(calls, "DELETE") == [repeat]

    asyncio.run(main())


@asynccontextmanager
async def telegram_server(works=True):
    calls = []

    async def answer(request):
        method = request.path.rsplit("/", 1)[1]
        if method == "getChatAdministrators":
            owner = {"id": 9, "is_bot": False, "first_name": "x"}
            admins = [{"status": "creator", "user": owner, "is_anonymous": False}]
            return web.json_response({"ok": True, "result": admins})
        calls.append((method, dict(await request.post())))
        if not works:
            refusal = {"ok": False, "error_code": 400, "description": "not enough rights"}
            return web.json_response(refusal, status=400)
        sent = {"message_id": 1, "date": 1, "chat": {"id": -5, "type": "group"}}
        return web.json_response({"ok": True, "result": sent if method == "sendMessage" else True})

    async with RawTestServer(answer, host="127.0.0.1") as server:
        api = TelegramAPIServer.from_base(f"http://127.0.0.1:{server.port}")
        async with Bot("1:token", AiohttpSession(api=api)) as bot:
            flood_bot = telegram_bot.FloodBot(bot, "-5")

            async def send(sender, kind="message", **fields):
                message = {
                    "message_id": next(numbers),
                    "date": int(time.time()),
                    "chat": {"id": -100, "type": "supergroup"},
                    "from": {"id": sender, "is_bot": False, "first_name": "x"},
                } | fields
                await flood_bot.dispatcher.feed_raw_update(bot, {"update_id": 1, kind: message})
                return message["message_id"]

            yield send, calls


def deleted(calls):
    lists = [form["message_ids"] for method, form in calls if method == "deleteMessages"]
    return {id for ids in lists for id in json.loads(ids)}


def test_telegram_deletes_a_raid_and_mutes_a_flooder():
    async def main(works):
        async with telegram_server(works) as (send, calls):
            raid = {await send(100 + n, text=f"{SCAM} {n}") for n in range(9)}
            assert deleted(calls) == raid
            for _ in range(8):
                await send(7, text="please look at my question everybody")
        methods = [method for method, _ in calls]
        assert methods.count("sendMessage") == 2
        [mute] = [form for method, form in calls if method == "restrictChatMember"]
        assert mute["user_id"] == "7" and int(mute["until_date"]) > time.time() + 30

    for works in (True, False):
        asyncio.run(main(works))


def test_telegram_counts_an_album_once_and_spares_edits_and_admins():
    def album(send, name):
        size = {"file_id": "", "width": 1, "height": 1}
        photos = [[size | {"file_unique_id": f"photo{n}"}] for n in range(10)]
        return asyncio.gather(*(send(7, media_group_id=name, photo=photo) for photo in photos))

    async def main():
        async with telegram_server() as (send, calls):
            await album(send, "first")
            typo = await send(7, text="here are the pictures of the evnet")
            edit = {"message_id": typo, "edit_date": int(time.time())}
            await send(7, "edited_message", text="here are the pictures of the event", **edit)
            for _ in range(4):
                await send(9, text=SCAM)
                await send(8, new_chat_title="a service message")
            assert calls == []
            again = await album(send, "second")
        assert deleted(calls) == set(again)

    asyncio.run(main())
