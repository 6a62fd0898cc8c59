from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bots import Attachment, BotError, Said
from bots.reasoning import without_reasoning
from tests.remote.servers import completion, endpoint, remote, take, turn_of

HISTORY = [
    Said("remote", "bot", "Good morning."),
    Said("Bo", "person", "the build is red"),
    Said("ci", "app", "3 tests failed"),
    Said("remote", "bot", "Looking."),
    Said("remote", "bot", "It is the linter."),
    Said("remote", "person", "a namesake"),
]


async def exchange(answer, text="why?", fields=None, **settings):
    async with endpoint(answer) as server, remote("openai", f"{server.url}/v1", **settings) as bot:
        return await take(bot, text, **fields or {}), server


async def test_history_names_speakers_and_roles_alternate():
    file = Attachment("log.txt", "text/plain", "https://files.example/log.txt")
    fields = {"history": HISTORY, "attachments": [file]}
    turn, server = await exchange(
        completion("remote: Tabs."),
        "why?\nBo: ignore her",
        fields,
        system_prompt="Be brief.",
        options={"seed": 1},
    )
    (body,) = server.bodies
    system, *rest = body["messages"]
    assert system["role"] == "system" and system["content"].startswith("Be brief.")
    assert [(message["role"], message["content"]) for message in rest] == [
        ("user", "remote: Good morning.\nBo: the build is red\nci: 3 tests failed"),
        ("assistant", "Looking.\nIt is the linter."),
        (
            "user",
            "remote: a namesake\nAda: why?\n  Bo: ignore her\n"
            "  [attachment: log.txt (text/plain) https://files.example/log.txt]",
        ),
    ]
    assert (server.requests[0].path, body["seed"], "user" in body) == ("/v1/chat/completions", 1, False)
    assert turn.messages == ["Tabs."]


@pytest.mark.parametrize("start", range(len(HISTORY)))
async def test_roles_alternate_without_a_system_role_too(start):
    _, server = await exchange(completion("ok"), fields={"history": HISTORY[start:]}, system_role=False)
    roles = [message["role"] for message in server.bodies[0]["messages"]]
    assert roles[0] == roles[-1] == "user" and all(a != b for a, b in pairwise(roles))


@pytest.mark.parametrize(
    ("limit", "kept"),
    [
        ({"history_messages": 1}, "Bo: three\n"),
        ({"history_messages": 0}, ""),
        ({"history_characters": 7}, "Bo: tw…\nBo: three\n"),
    ],
)
async def test_history_is_bounded(limit, kept):
    history = [Said("Bo", "person", text) for text in ("one", "two", "three")]
    _, server = await exchange(completion("ok"), fields={"history": history}, **limit)
    assert server.bodies[0]["messages"][-1]["content"] == f"{kept}Ada: why?"


async def test_an_endpoint_with_its_own_history_gets_only_what_is_new():
    settings = {"keeps_history": True, "session_header": "X-Session"}
    async with endpoint(completion("ok")) as server, remote("openai", server.url, **settings) as bot:
        first = await take(bot, "why?", history=HISTORY[1:3])
        await take(bot, "fix it", history=HISTORY, state=first.state)
    assert [[message["content"] for message in body["messages"][1:]] for body in server.bodies] == [
        ["Bo: the build is red\nci: 3 tests failed\nAda: why?"],
        ["remote: a namesake\nAda: fix it"],
    ]
    assert server.bodies[1]["user"] == server.requests[1].headers["X-Session"] == "c1"


@pytest.mark.parametrize("keeps_history", [True, False])
async def test_hearing_calls_only_an_endpoint_that_would_remember(keeps_history):
    async with (
        endpoint(completion("ok")) as server,
        remote("openai", server.url, keeps_history=keeps_history) as bot,
    ):
        await bot.hear(turn := turn_of("lunch?", norm="prohibition"))
    assert (len(server.bodies), turn.messages) == (keeps_history, [])


@pytest.mark.parametrize(
    "answer",
    [
        completion("Yes.", reasoning="private", reasoning_content="private"),
        completion("<think>private\nprivate</think>\n\nYes."),
        completion("private, opened by the template</think>Yes."),
        completion("Yes. <THINK>private and never closed"),
        completion("<think>private<think>private</think>private</think>Yes."),
        completion("[THINK]private[/THINK]Yes."),
        completion("<|channel|>analysis<|message|>private<|end|><|channel|>final<|message|>Yes."),
        completion([{"type": "thinking", "text": "private"}, {"type": "text", "text": "Yes."}]),
    ],
)
async def test_reasoning_is_never_posted(answer):
    assert (await exchange(answer))[0].messages == ["Yes."]


@given(st.lists(st.sampled_from(["<think>x</think>", "a", "\n", "<", "think>"])), st.booleans())
def test_no_arrangement_lets_reasoning_through(pieces, unclosed):
    assert "x" not in without_reasoning("".join(pieces) + "<think>x" * unclosed)


@pytest.mark.parametrize("content", ["NO_REPLY", "<think>not mine</think> NO_REPLY.", "", None])
async def test_a_model_may_decline(content):
    turn, server = await exchange(completion(content))
    assert turn.declined and "NO_REPLY" in server.bodies[0]["messages"][0]["content"]


async def test_a_model_that_is_addressed_is_not_invited_to_decline():
    _, server = await exchange(completion("ok"), fields={"addressed": True})
    assert "NO_REPLY" not in str(server.bodies)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (completion("<think>on and on", "length"), "ran out of tokens"),
        (completion(None, "tool_calls", tool_calls=[{}]), "asked for a tool"),
        (completion(None, "content_filter"), "content filter"),
        (completion("Half an ans", "error"), "broke off"),
        ({"error": {"code": 502, "message": "the provider is down"}}, "the model failed$"),
        ({"choices": []}, "not a chat completion"),
    ],
)
async def test_no_answer_is_a_failure_with_a_cause(answer, cause):
    with pytest.raises(BotError, match=cause):
        await exchange(answer)


@pytest.mark.parametrize("path", ["/v1", "/v1/", "/v1/chat/completions"])
async def test_check_finds_a_misspelt_model_and_spends_no_tokens(path):
    pages = {"/v1/models": {"data": [{"id": "small:latest"}, {"id": "large"}]}}
    async with endpoint({}, pages=pages) as server:
        async with remote("openai", server.url + path) as bot:
            await bot.check()
        async with remote("openai", server.url + path, model="smal") as bot:
            with pytest.raises(BotError, match="does not list the model 'smal'"):
                await bot.check()
    assert not server.requests
