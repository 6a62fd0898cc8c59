"""Three bots for an office: one reads files, one needs approval, and one answers privately."""

import asyncio
import re
from collections import Counter

from bots import Bot, File, Turn

SERVICES = ("api", "web", "worker")
DAYS_A_YEAR = 25


class Helpdesk(Bot):
    name = "helpdesk"
    description = "Fixes VPN, laptop and login problems, and reads log files."
    examples = (
        "my vpn keeps dropping",
        "I can't log in to my laptop",
        "what is wrong in this log?",
        "the wifi won't connect",
        "I get a certificate error",
    )
    repeatable = True

    async def handle(self, turn: Turn) -> None:
        logs = [(await file.read()).decode(errors="replace") for file in turn.attachments if file.path]
        logs += [quote.text for quote in turn.quotes]
        if not logs:
            turn.ask("Could you attach the log file?")
            return
        errors = Counter(re.findall(r"\bERROR:? +(.{1,200})", "\n".join(logs)))
        if not errors:
            turn.say("I see no errors in that.")
            return
        [(commonest, count)] = errors.most_common(1)
        summary = "".join(f"{times}\t{error}\n" for error, times in errors.most_common())
        turn.say(
            f"I found {errors.total()} errors. The commonest, {count} times: {commonest}",
            files=[File("errors.txt", summary.encode())],
        )


class Deploy(Bot):
    """It only pretends to deploy."""

    name = "deploy"
    description = "Deploys the api, web and worker services to production."
    examples = ("deploy the api", "ship web to production", "release the worker", "roll out the latest build")
    step_seconds = 1.0

    async def handle(self, turn: Turn) -> None:
        if service := next((each for each in SERVICES if re.search(rf"\b{each}\b", turn.text, re.I)), None):
            turn.request_approval(f"Deploy {service} to production", data=service)
        else:
            turn.ask("Which service?", choices=SERVICES)

    async def approved(self, turn: Turn) -> None:
        assert turn.approval
        for step in ("Building", "Running the tests", "Rolling out"):
            turn.progress(f"{step}…")
            await asyncio.sleep(self.step_seconds)
            turn.stream(f"{step}: done.\n")
        turn.stream(f"**{turn.approval.data}** is live.")


class Hr(Bot):
    """The config makes all that it says private."""

    name = "hr"
    description = "Tells you how much leave you have left, and books days off."
    examples = ("how many vacation days do I have left?", "book 2 days off", "what is my holiday balance?")
    repeatable = True

    async def handle(self, turn: Turn) -> str:
        left = turn.memory.get("days", DAYS_A_YEAR)
        booking = re.search(r"\b(?:book|take) (\d{1,3}) days?\b", turn.text, re.I)
        if booking and int(booking[1]) <= left:
            turn.memory["days"] = left = left - int(booking[1])
            return f"Booked. You have {left} days left."
        return f"You have {left} days left."
