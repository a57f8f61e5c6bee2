"""A Discord bot that deletes floods: DISCORD_TOKEN=... python discord_bot.py

Turn on its Message Content intent, and let it manage messages and time out members.
It reports to the channel #mod-log, if the server has one.
"""

import logging
import os
from collections.abc import Awaitable
from datetime import timedelta

import discord
from echoguard import Guard, Verdict

NEWCOMER_FOR = timedelta(days=1)
log = logging.getLogger("discord.floods")


async def attempt(what: str, call: Awaitable[object]) -> None:
    """One failed call must not stop the others."""
    try:
        await call
    except discord.NotFound:
        pass
    except discord.HTTPException as error:
        log.warning("cannot %s: %s", what, error)


def attachments(part: discord.Message | discord.MessageSnapshot) -> list[str]:
    # Each upload gets a new id and often the name image.png, so files are known by their sizes.
    files = [f"{file.size}:{file.width}x{file.height}" for file in part.attachments]
    return files + [f"sticker:{sticker.id}" for sticker in part.stickers]


class FloodBot(discord.Client):
    def __init__(self) -> None:
        intents = discord.Intents(guilds=True, guild_messages=True, message_content=True)
        super().__init__(intents=intents, allowed_mentions=discord.AllowedMentions.none())
        self.guard = Guard(preset="community", policy={"exempt": {"roles": ["moderator"]}})
        self.reports = self.guard.in_namespace("reports", window="10m")

    async def on_raw_message_edit(self, edit: discord.RawMessageUpdateEvent) -> None:
        # Discord also sends an update when it adds a link's preview or pins a message.
        if edit.message.edited_at and not edit.message.pinned:
            await self.on_message(edit.message)

    async def on_message(self, message: discord.Message) -> None:
        member = message.author
        if not isinstance(member, discord.Member) or member.bot or message.is_system():
            return
        sent = message.edited_at or message.created_at
        parts: list[discord.Message | discord.MessageSnapshot] = [message]
        parts += message.message_snapshots
        roles: list[int | str] = [role.id for role in member.roles]
        if member.guild_permissions.manage_messages:
            roles.append("moderator")
        verdict = self.guard.check(
            member.id,
            "\n".join(part.content for part in parts if part.content),
            space=member.guild.id,
            room=message.channel.id,
            id=message.id,
            attachment=[name for part in parts for name in attachments(part)][:16],
            role=roles,
            ts=sent.timestamp(),
            newcomer=sent - member.joined_at < NEWCOMER_FOR if member.joined_at else None,
        )
        if not verdict.allowed:
            await self.clean_up(message, member, verdict)

    async def clean_up(
        self, message: discord.Message, member: discord.Member, verdict: Verdict
    ) -> None:
        await attempt("delete a message", message.delete())
        is_crowd = any(int(copy.nick) != member.id for copy in verdict.earlier)
        is_spread = any(int(copy.room) != message.channel.id for copy in verdict.earlier)
        # Someone who only repeats themselves keeps their first copy.
        for copy in verdict.earlier if is_crowd or is_spread else []:
            if self.reports.check(copy.id, "deleted").allowed:
                channel = self.get_partial_messageable(int(copy.room))
                await attempt("delete a copy", channel.get_partial_message(int(copy.id)).delete())
        if verdict.muted_for:
            length = timedelta(seconds=verdict.muted_for)
            await attempt("time out a member", member.timeout(length, reason="Flooding"))

        who = "several accounts" if is_crowd else member.mention
        mod_log = discord.utils.get(member.guild.text_channels, name="mod-log")
        if mod_log and self.reports.check(member.guild.id, who).allowed:
            report = f"Deleting a flood from {who} in <#{message.channel.id}> ({verdict.rule})."
            await attempt("report a flood", mod_log.send(report))


if __name__ == "__main__":
    FloodBot().run(os.environ["DISCORD_TOKEN"])
