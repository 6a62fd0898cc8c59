"""The `agui` connector on the events and interrupts that Pydantic AI does not send."""

import base64
import json

import pytest
from aiohttp import web

from bots.bot import Failure
from bots.content import Approval
from bots.remote.replies import Doubt
from bots.turn import Said
from tests.remote.servers import attached, endpoint, remote, streamed, take, turn_of

PAST = "2020-01-01T00:00:00Z"
FORM = {
    "properties": {
        "quarter": {"enum": ["Q1", "Q2"]},
        "year": {"type": "integer"},
        "note": {"type": "string"},
    },
    "required": ["quarter", "year"],
}


def chunk(text, name="m", **fields):
    return {"type": "TEXT_MESSAGE_CHUNK", "messageId": name, "delta": text, **fields}


def call(name="look", arguments="{}", call_id="c"):
    return {"type": "TOOL_CALL_CHUNK", "toolCallId": call_id, "toolCallName": name, "delta": arguments}


def result(content="ok"):
    return {"type": "TOOL_CALL_RESULT", "messageId": "r", "toolCallId": "c", "content": content}


def run(*events, **last):
    return streamed([{"type": "RUN_STARTED"}, *events, {"type": "RUN_FINISHED", **last}])


def interrupted(*events, **interrupt):
    outcome = {"type": "interrupt", "interrupts": [{"id": "i", "reason": "confirmation", **interrupt}]}
    return run(*events, outcome=outcome)


def agent(*runs):
    """The last is repeated."""
    waiting = list(runs)
    return endpoint(lambda _: waiting.pop(0) if waiting[1:] else waiting[0])


async def decide(bot, asking, *, approved, by="olga"):
    approval = asking.replies[-1].approval
    turn = turn_of("go", state=asking.state, approval=Approval(approval.action, approval.data, by))
    await (bot.approved if approved else bot.denied)(turn)
    return turn


def event(kind, name, **fields):
    return {"type": f"TEXT_MESSAGE_{kind}", "messageId": name, **fields}


OVERLAPPING = [
    *(event("START", name) for name in "ab"),
    *(event("CONTENT", name, delta=name.upper()) for name in "baba"),
    *(event("END", name) for name in "ba"),
]
SNAPSHOT = {"type": "MESSAGES_SNAPSHOT", "messages": [{"id": "s", "role": "assistant", "content": "Whole."}]}


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (
            run(chunk("One "), chunk("two", None), {"type": "NEWER"}, chunk("Three", "n")),
            ["One two", "Three"],
        ),
        (run(*OVERLAPPING), ["AA", "BB"]),
        (run(chunk("x", "a", subagentRunId="s"), chunk("x", "b", role="system"), chunk("Mine.")), ["Mine."]),
        (run(SNAPSHOT), ["Whole."]),
        (run(chunk("Whole."), SNAPSHOT), ["Whole."]),
        (run(result="The result."), ["The result."]),
        (run(call(), result()), ["(It has finished, and gave no answer.)"]),
        (run(call(), result(), chunk("NO_REPLY")), []),
        (run(), []),
    ],
)
async def test_what_is_said_even_if_ids_are_used_again(answer, said):
    async with agent(answer) as server, remote("agui", server.url) as bot:
        first = await take(bot, "hello")
        assert first.messages == said
        if "Whole." not in said:  # a snapshot's old messages are not news
            assert (await take(bot, "hello", state=first.state)).messages == said


async def test_steps_and_tools_are_progress_and_much_talk_fits_the_turn():
    events = [each for at in range(30) for each in (chunk(f"Step {at}.", str(at)), call(), result())]
    turn, shown = turn_of("go"), set()
    turn.on_draft = lambda: shown.add(turn.draft and turn.draft.progress)
    answer = run({"type": "STEP_STARTED", "stepName": "run_tests"}, *events)
    async with agent(answer) as server, remote("agui", server.url) as bot:
        await bot.handle(turn)
    assert {"Run tests…", "Using look…"} <= shown
    assert "\n\n".join(turn.messages).split("\n\n") == [f"Step {at}." for at in range(30)]


@pytest.mark.parametrize(
    ("answer", "kind"),
    [(streamed([chunk("Half")]), "broke off"), (run(outcome={"type": "cancelled"}), "cancelled")],
)
async def test_a_run_that_does_not_finish_fails(answer, kind):
    async with agent(answer) as server, remote("agui", server.url) as bot:
        with pytest.raises(Failure, match=kind):
            await take(bot, "hello")


async def test_state_and_transcript_stay_bounded():
    doubling = [{"op": "copy", "from": "/a", "path": "/a/-"}] * 60
    events = (
        {"type": "STATE_SNAPSHOT", "snapshot": {"a": [1], "messages": ["x"]}},
        *(
            {"type": "STATE_DELTA", "delta": patch}
            for patch in (doubling, [{"op": "remove", "path": "/b"}], [{}])
        ),
        *[call(), result("x" * 50_000)] * 12,
        chunk("Done."),
    )
    async with agent(run(*events)) as server, remote("agui", server.url, history_characters=0) as bot:
        state = {}
        for text in ("one", "two", "three"):
            await take(bot, text, state=state)
    assert server.bodies[-1]["state"] == {"a": [1]}
    assert [message["content"] for message in server.bodies[-1]["messages"]] == ["two", "Done.", "three"]


async def test_it_is_told_what_it_missed_but_that_is_not_kept():
    history = [Said("Bo", "person", "the disk is full")]
    async with agent(run(chunk("Ok."))) as server, remote("agui", server.url) as bot:
        turn = await take(bot, "why?", history=history)
    assert server.bodies[0]["messages"][0]["content"].endswith("> Bo: the disk is full")
    assert "disk" not in repr(turn.state)


async def test_an_agent_that_refuses_parts_gets_text_and_may_send_files(tmp_path):
    source = {"type": "data", "value": base64.b64encode(b"PNG").decode(), "mimeType": "image/png"}
    answer = run(call(), result([{"type": "image", "source": source}]), chunk("Which one?"))
    files = [attached(tmp_path, "a.png", b"\x89PNG", "image/png")]
    async with agent(web.Response(status=422), answer) as server:
        async with remote("agui", server.url, posts_tool_files=True) as bot:
            turn = await take(bot, "look", attachments=files)
        async with remote("agui", server.url) as bot:
            assert len((await take(bot, "look")).replies) == 1
    assert "[attachment: a.png" in server.bodies[1]["messages"][0]["content"]
    assert turn.question == "Which one?" and "did not take your file" in turn.messages[-1]
    assert [(file.name, await file.read()) for file in turn.replies[1].attachments] == [("file.png", b"PNG")]


@pytest.mark.parametrize(
    ("interrupt", "yes", "no", "lapse"),
    [
        ({}, True, False, False),
        ({"reason": "tool_call"}, {"approved": True}, {"approved": False}, None),
        (
            {"reason": "input_required", "responseSchema": {"properties": {"approved": {"type": "boolean"}}}},
            {"approved": True},
            {"approved": False},
            None,
        ),
    ],
)
async def test_a_verdict_takes_the_form_that_was_asked_for(interrupt, yes, no, lapse):
    for approved, by, payload in ((True, "olga", yes), (False, "olga", no), (False, "", lapse)):
        async with agent(interrupted(**interrupt), run()) as server, remote("agui", server.url) as bot:
            turn = await decide(bot, await take(bot, "go"), approved=approved, by=by)
        [entry] = server.bodies[1]["resume"]
        assert (entry["status"], entry.get("payload")) == (
            "cancelled" if payload is None else "resolved",
            payload,
        )
        assert turn.declined != approved


async def test_the_request_shows_the_arguments_whatever_the_message_says():
    asking = interrupted(call("rm", '{"path": "/"}'), message="Tidy up?", toolCallId="c")
    async with (
        agent(run(call(), result(), chunk("Ok.")), asking) as server,
        remote("agui", server.url) as bot,
    ):
        turn = await take(bot, "tidy", state=(await take(bot, "look")).state)
    assert turn.replies[-1].approval.action == 'Tidy up?\nrm({"path": "/"})'


async def test_an_expired_or_spent_interrupt_is_not_resumed():
    async with agent(interrupted(expiresAt=PAST)) as server, remote("agui", server.url) as bot:
        asking = await take(bot, "go")
        for _ in range(2):
            assert "nothing was done" in (await decide(bot, asking, approved=True)).messages[0]
    assert len(server.bodies) == 1


async def test_an_agent_may_ask_again_after_a_denial_but_not_after_an_expiry():
    async with agent(interrupted()) as server, remote("agui", server.url) as bot:
        again = await decide(bot, await take(bot, "go"), approved=False)
        assert (await decide(bot, again, approved=False, by="")).declined


async def test_a_resumed_run_that_fails_does_not_block_the_conversation():
    runs = interrupted(call(), toolCallId="c"), web.Response(status=500), run(chunk("Ok."))
    async with agent(*runs) as server, remote("agui", server.url) as bot:
        saved = json.dumps((asking := await take(bot, "go")).state)
        with pytest.raises(Failure):
            await decide(bot, asking, approved=True)
        assert (await take(bot, "well?", state=json.loads(saved))).messages == ["Ok."]
    first, _, last = server.bodies
    assert last["threadId"] != first["threadId"] and "resume" not in last
    assert [message["role"] for message in last["messages"]] == ["user", "assistant", "tool", "user"]


@pytest.mark.parametrize(
    "interrupt",
    [
        {"responseSchema": {"enum": ["approve", "reject"]}},
        {"responseSchema": {"properties": {"reject": {"type": "boolean"}}}},
        {"reason": "input_required", "responseSchema": {"type": "array"}},
        {"message": "x" * 40_001},
    ],
)
async def test_what_cannot_be_answered_is_never_left_to_the_asker(interrupt):
    async with agent(interrupted(**interrupt)) as server, remote("agui", server.url) as bot:
        turn = await take(bot, "go")
        await take(bot, "approve", state=turn.state)
    assert "cannot be given here" in turn.messages[0] and "resume" not in server.bodies[1]


async def test_a_form_is_asked_field_by_field():
    asking = interrupted(reason="input_required", message="Details, please.", responseSchema=FORM)
    async with agent(asking, run(chunk("Filed."))) as server, remote("agui", server.url) as bot:
        state = {}
        turns = [await take(bot, text, state=state) for text in ("file", "q2", "soon", "2026")]
    assert [turn.question for turn in turns] == ["Details, please.\nquarter:", "year:", "year:", ""]
    assert [choice.label for choice in turns[0].replies[0].choices] == ["Q1", "Q2"]
    assert server.bodies[1]["resume"][0]["payload"] == {"quarter": "Q2", "year": 2026}


async def test_a_question_that_is_twice_passed_over_is_dropped():
    asking = interrupted(reason="input_required", responseSchema=FORM)
    async with agent(asking, run(chunk("Hello."))) as server, remote("agui", server.url) as bot:
        state = {}
        turns = [await take(bot, text, state=state) for text in ("file", "hi", "hi")]
    assert turns[-1].messages == ["Hello."] and "resume" not in server.bodies[1]


@pytest.mark.parametrize(("status", "raised"), [(401, Failure), (404, Failure), (500, Doubt), (200, Failure)])
async def test_doctor_sends_no_message(status, raised):
    async with agent(web.json_response({}, status=status)) as server, remote("agui", server.url) as bot:
        with pytest.raises(Failure) as failure:
            await bot.check()
    assert isinstance(failure.value, Doubt) == (raised is Doubt) and server.bodies == [{}]


async def test_one_steps_plain_answer_does_not_vouch_for_anothers_reasoning():
    greet, solve = ({"type": "STEP_STARTED", "stepName": name} for name in ("greet", "solve"))
    answer = run(greet, chunk("Hello.", "a"), solve, chunk("zanzibar "), chunk("</think>Solved."))
    turn, drafts = turn_of("go"), []
    turn.on_draft = lambda: drafts.append(turn.draft)
    async with agent(answer) as server, remote("agui", server.url) as bot:
        await bot.handle(turn)
    assert turn.messages == ["Hello.", "Solved."] and "zanzibar" not in repr(drafts)
