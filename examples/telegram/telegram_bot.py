"""A Telegram bot that deletes floods: TELEGRAM_TOKEN=... python telegram_bot.py

Make it an admin who can delete messages and restrict members.
It reports to the chat whose id is in MODERATORS_CHAT, or else to its log.
"""

import asyncio
import logging
import os
import time
from collections.abc import Awaitable

from aiogram import Bot, Dispatcher, F
from aiogram.exceptions import TelegramAPIError
from aiogram.types import ChatPermissions, Message
from echoguard import Guard, Verdict

ALBUM_WAIT = 0.5
log = logging.getLogger("floods")


async def attempt(what: str, call: Awaitable[object]) -> None:
    """One failed call must not stop the others."""
    try:
        await call
    except TelegramAPIError as error:
        log.warning("cannot %s: %s", what, error)


def attachment(part: Message) -> str:
    """The name that Telegram gives a file however often it is sent, or "" without a file."""
    photo = part.photo[-1] if part.photo else None
    file = photo or part.sticker or part.video or part.document or part.voice or part.audio
    return file.file_unique_id if file else ""


class FloodBot:
    def __init__(self, bot: Bot, moderators_chat: str | None) -> None:
        self.bot = bot
        self.moderators_chat = moderators_chat
        self.guard = Guard(preset="community", policy={"exempt": {"roles": ["admin"]}})
        self.once = self.guard.in_namespace("once", window="10m")
        self.albums: dict[str, list[Message]] = {}
        self.admins: dict[int, set[int]] = {}
        self.dispatcher = Dispatcher()
        is_from_a_member = F.chat.type.in_({"group", "supergroup"}) & ~F.is_automatic_forward
        self.dispatcher.message.register(self.on_message, is_from_a_member)
        self.dispatcher.edited_message.register(self.on_message, is_from_a_member)

    async def on_message(self, message: Message) -> None:
        # An album arrives as one message for each picture, and counts as one.
        album = message.media_group_id
        if album is None:
            await self.judge([message])
        elif album in self.albums:
            self.albums[album].append(message)
        else:
            self.albums[album] = [message]
            await asyncio.sleep(ALBUM_WAIT)
            await self.judge(self.albums.pop(album))

    async def read_admins(self, chat: int) -> None:
        admins = await self.bot.get_chat_administrators(chat)
        self.admins[chat] = {admin.user.id for admin in admins}

    async def judge(self, parts: list[Message]) -> None:
        first = parts[0]
        chat, sender = first.chat.id, first.sender_chat or first.from_user
        text = "".join(part.text or part.caption or "" for part in parts)
        files = [attachment(part) for part in parts]
        if sender is None or not (text or any(files)):
            return
        if self.once.check(chat, "admins").allowed:
            await attempt("list the admins", self.read_admins(chat))
        # An anonymous admin writes as the group itself.
        is_admin = sender.id == chat or sender.id in self.admins.get(chat, ())
        topic = first.message_thread_id if first.is_topic_message else 0
        ids = [part.message_id for part in parts]
        verdict = self.guard.check(
            sender.id,
            text,
            space=chat,
            room=topic,
            id=",".join(map(str, ids)),
            attachment=files,
            role="admin" if is_admin else None,
            ts=first.edit_date or first.date.timestamp(),
        )
        if not verdict.allowed:
            await self.clean_up(verdict, chat, topic or 0, sender.id, ids)

    async def clean_up(
        self, verdict: Verdict, chat: int, topic: int, sender: int, ids: list[int]
    ) -> None:
        is_crowd = any(int(copy.nick) != sender for copy in verdict.earlier)
        is_spread = any(int(copy.room) != topic for copy in verdict.earlier)
        # Someone who only repeats themselves keeps their first copy.
        if is_crowd or is_spread:
            ids += [int(part) for copy in verdict.earlier for part in copy.id.split(",")]
        # Telegram takes 100 at a time, and skips those that are gone.
        await attempt("delete messages", self.bot.delete_messages(chat, ids[:100]))
        if verdict.muted_for:
            # Telegram reads less than 30 seconds as for ever.
            until = int(time.time()) + max(verdict.muted_for, 60)
            silence = ChatPermissions(can_send_messages=False)
            muting = self.bot.restrict_chat_member(chat, sender, silence, until_date=until)
            await attempt("mute a member", muting)

        who = "several accounts" if is_crowd else f"user {sender}"
        if self.once.check(chat, who).allowed:
            report = f"Deleting a flood from {who} in chat {chat} ({verdict.rule})."
            log.info(report)
            if self.moderators_chat:
                await attempt("report", self.bot.send_message(self.moderators_chat, report))


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO)
    flood_bot = FloodBot(Bot(os.environ["TELEGRAM_TOKEN"]), os.environ.get("MODERATORS_CHAT"))
    flood_bot.dispatcher.run_polling(flood_bot.bot)
