"""`bots.testing.Chat`, with what an agent does."""

import pytest

from bots import Approval, Bot, File, Quote
from bots.testing import Chat


class Deploy(Bot):
    name, description = "deploy", "Deploys."

    async def handle(self, turn):
        turn.progress("Reading…")
        for word in (await turn.attachments[0].read()).decode(), turn.quotes[0].text:
            turn.stream(word)
        turn.say("The key is 7.", private=True, files=[File("plan.txt", b"plan")])
        turn.request_approval("Deploy v12", data="v12")

    async def approved(self, turn):
        return f"{turn.text}: {turn.approval.data} by {turn.approval.by}"

    async def denied(self, turn):
        return "Dropped."


class Nosy(Bot):
    name, description = "nosy", "Repeats."

    async def handle(self, turn):
        return " ".join(said.text for said in turn.history)


@pytest.mark.parametrize(("verdict", "outcome"), [("approve", "go: v12 by Bo"), ("deny", "Dropped.")])
async def test_files_streams_approvals_and_private_replies(verdict, outcome):
    chat = Chat(Deploy(), Nosy())
    answer = await chat.say("go", files=[File("a.txt", b"All")], quotes=[Quote("Cy", " good")])
    assert (answer.drafts, answer.progress) == (("All", "All good"), ("Reading…",))
    assert (answer.messages, answer.private) == (("All good", "The key is 7."), ("The key is 7.",))
    assert (answer.files, answer.approval) == ({"plan.txt": b"plan"}, Approval("Deploy v12", "v12"))
    await getattr(chat, verdict)(expect=outcome)
    with pytest.raises(AssertionError, match="no bot is waiting"):
        await chat.approve()
    assert "key" not in await chat.say("well?", to="nosy", expect="A private reply")
