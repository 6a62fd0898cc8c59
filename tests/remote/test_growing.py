"""Reasoning and NO_REPLY never show, however an answer is cut into pieces."""

import random

import pytest

from bots import ModelStream
from bots.growing import THINKING, WRITING, GrowingAnswer, Habits
from tests.remote.servers import turn_of

THOUGHTS = [
    "§§ §",
    "\n§ §.\n\n§\n",
    "§ `§` §",
    "§ `a </think> §` §\n",
    "§ the </think> tag §\n",
    '§ "</think>" §\n',
    "§\n```\n</think>\n§\n```\n§\n",
    "§ <think>§</think>§",
    "§ with </think> so §, or with </think>. §\n",
    "§ **</think>** §",
    "§ **§**",
]
CLOSED = [
    "<think>{}</think>",
    "\n<THINKING>{}</THINKING>\n\n",
    "[THINK]{}[/THINK]",
    "◁think▷{}◁/think▷",
    "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>",
    "<|channel>thought\n{}<channel|>",
    "<|START_THINKING|>{}<|END_THINKING|><|START_RESPONSE|>",
    "analysis{}assistantfinal",
    "Here is my thought process:{}Here is my response:",
    '<details type="reasoning">{}</details>',
    "",
]
OPENED = ["{}</think>", "{}</think>\n\n", "<think>{}</think>", "{}[BEGIN FINAL RESPONSE]"]
ANSWERS = [
    "Yes, it is done.",
    "**Yes**, done.",
    "Here is how:\n```\na < b\n```\nThat is all.",
    "Nothing is wrong [1].",
]


def watch(text, habits, cut=lambda: 1, *, cut_off=False):
    """Every draft, and the answer."""
    turn, drafts = turn_of("why?"), []
    turn.on_draft = lambda: drafts.append(turn.draft)
    growing = GrowingAnswer(turn, habits, ["Desk"])
    while text:
        growing.add(text[: (size := cut())])
        text = text[size:]
    turn.say(growing.finish(cut_off=cut_off))
    return [draft for draft in drafts if draft], "".join(turn.messages)


def taught(whole):
    (habits := Habits()).learn(whole)
    return habits


@pytest.mark.parametrize("seed", range(4))
def test_every_draft_is_a_start_of_the_answer(seed):
    chance, early = random.Random(seed), 0
    for _ in range(300):
        opened, known = chance.random() < 0.3, chance.random() < 0.8
        form = chance.choice(OPENED if opened else CLOSED)
        thought = chance.choice(THOUGHTS if "</think>" in form else THOUGHTS[:3])
        answer = chance.choice([*ANSWERS, "NO_REPLY", "**NO_REPLY**"])
        text = form.format(thought) + chance.choice(["", "Desk: "]) + answer
        habits = taught("§</think>Hi." if opened else "Hi.") if known else Habits()
        drafts, whole = watch(text, habits, lambda: chance.choice([1, 1, 2, 3, 7, 20]))
        assert whole == (answer if answer in ANSWERS else ""), text
        assert all(whole.startswith(draft.text) for draft in drafts), text
        assert {draft.progress for draft in drafts} <= {"", THINKING, WRITING}
        assert known or not any(draft.text for draft in drafts)
        early += any(draft.text for draft in drafts)
    assert early > 100


def test_a_first_answer_is_held_back_and_the_next_grows():
    habits = Habits()
    first, _ = watch("Good morning.", habits)
    second, _ = watch("Good morning.", habits)
    assert {(draft.text, draft.progress) for draft in first} == {("", WRITING)}
    assert "Good mo" in [draft.text for draft in second]


def test_an_answer_that_was_cut_off_teaches_nothing():
    watch("§ § §", habits := Habits(), cut_off=True)
    assert habits.opened() is None


def test_a_block_that_the_prompt_opens_is_remembered_through_plain_answers():
    habits = Habits()
    habits.learn("§</think>Hi.")
    for _ in range(20):
        habits.learn("Hi.")
    assert watch("§ and on and on", habits, cut_off=True)[1] == ""


@pytest.mark.parametrize(
    "text", ["It ends with </think> so split on that.", "Il écrit </think> puis répond.", "End with </think>"]
)
def test_a_plain_model_may_mention_a_tag_and_goes_on_streaming(text):
    drafts, whole = watch(text, habits := taught("Hi."))
    assert whole == text and all(draft.text and text.startswith(draft.text) for draft in drafts[3:])
    assert habits.opened() is False


@pytest.mark.parametrize(
    ("earlier", "text"),
    [
        ("", "§ okay </think> yes"),
        ("§</think>Hi.", "§ okay </think> yes"),
        ("§</think>Hi.", "§ go with </think> yes"),
        ("Hi.", "<think>§ go with </think> yes"),
    ],
)
def test_in_doubt_a_tag_ends_reasoning(earlier, text):
    drafts, whole = watch(text, taught(earlier))
    assert whole == "yes" and "§" not in str(drafts)


def streamed(text):
    """Every draft, and the messages, of a bot that calls `turn.stream` itself."""
    turn, drafts = turn_of("why?"), set()
    for character in text:
        turn.stream(character)
        drafts.add(turn.draft.text if turn.draft else "")
    turn.end_stream()
    return drafts, turn.messages


@pytest.mark.parametrize("form", CLOSED)
def test_a_python_bot_streams_no_reasoning(form):
    drafts, messages = streamed(form.format("§ §") + "Yes, it is.")
    assert messages == ["Yes, it is."] and "Yes, it" in drafts
    assert all(messages[0].startswith(draft) for draft in drafts)


@pytest.mark.parametrize("text", ["    a < b [OK]\n<b>x</b> done", "analysis of the log is done"])
def test_ordinary_text_streams_as_it_is(text):
    drafts, messages = streamed(text)
    assert messages == [text] and text in drafts


@pytest.mark.parametrize(
    "text",
    [
        "<think>§</think>NO_REPLY",
        "Reply: NO_REPLY",
        "**Answer:** NO_REPLY",
        '{"response": "NO_REPLY"}',
        "I will respond with NO_REPLY.",
        "NO_REPLY because the message is for Bob",
    ],
)
def test_nothing_shows_of_a_stream_that_declines(text):
    assert streamed(text) == ({""}, [])


async def test_a_model_stream_hides_a_block_that_the_prompt_opens():
    async def pieces():
        for piece in ("§ §", " §</th", "ink>", "Yes, it", " is."):
            yield piece

    stream, drafts = ModelStream(), []
    for _ in range(2):
        turn = turn_of("why?")
        turn.on_draft = lambda turn=turn: drafts.append(turn.draft and turn.draft.text)
        await stream.say(turn, pieces())
        assert turn.messages == ["Yes, it is."]
    assert "Yes, it" in drafts and "§" not in str(drafts)


def test_each_model_behind_a_gateway_is_known_by_itself():
    (habits := Habits()).learn("Hi.", "plain")
    assert (habits.opened("plain"), habits.opened("thinker")) == (False, None)


@pytest.mark.parametrize("streaming", [True, False])
def test_the_setting_forces_it_either_way(streaming):
    habits = Habits(streaming)
    for _ in range(2):
        assert any(draft.text for draft in watch("Good morning.", habits)[0]) == streaming


@pytest.mark.parametrize("text", ["NO_REPLY", "Desk: NO_REPLY"])
def test_a_bot_that_declines_at_once_shows_no_progress(text):
    assert watch(text, Habits()) == ([], "")
