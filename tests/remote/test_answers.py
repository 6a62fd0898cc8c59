"""What people are shown of a model's answer."""

import pytest

from tests.remote.servers import completion, endpoint, remote, take, turn_of

CUT = "\n\n*(This answer was cut off.)*"


async def answered(content, finish_reason="stop"):
    async with endpoint(completion(content, finish_reason)) as server, remote("openai", server.url) as bot:
        return await take(bot, "how?")


@pytest.mark.parametrize(
    "text",
    [
        "Models put reasoning in a `<think>` block. Strip it first.",
        "Split at `</think>`, or at ``a ` and <channel|>``.",
        "用`<think>`标签。",
        "So:\n```xml\n<think>a</think>\n```\nThat is all.",
        "1. Try:\n   ~~~\n   </think>\n   NO_REPLY\n   ~~~",
        "````md\n```\n<think>\n```\n</think>\n````",
        "It sits between <think> and </think> tags.",
        "Answer with NO_REPLY.",
        "NO_REPLY is the marker. The other is NO_RESPONSE",
        "To decline:\n\n`NO_REPLY`",
        "Write to no_reply@example.com or set NO_REPLY_ADDRESS",
        "The markers:\n- NO_REPLY\n- [SILENT]",
        "To hide it, strip everything between <think> and </think> before you post. Then log the rest.",
        "DeepSeek ends its reasoning with </think>. Split on that.",
        "DeepSeek ends its reasoning with </think> so split on that.",
        "Use this prompt:\n\n    Put your steps in <thinking> first.\n    Then answer.",
        "1. Open the reply with <reasoning>.\n2. Write the steps.",
        "1. Open the reply with <reasoning>\n2. Write the steps.",
        "It wraps its steps in <think>...</think> and then answers.",
        'Look for "</think>" or **<think>** (</think>).',
        "- <think> opens it\n- </think> closes it",
        "Le modèle écrit <think> puis réfléchit.",
        "The sender names are:\n\nsupport\nno_reply\nbilling",
        "no_reply\nsupport",
        "support\nno_reply",
        "The states:\nSENT\nNO_REPLY",
        "The states:\n\nNO_REPLY\nSENT",
        "Markers\n* NO_REPLY\n* [SILENT]",
        "- Bob: NO_RESPONSE\nand the alarm mode [silent]\nDone.",
        "Ask: hello Bob\nAnswer: NO_REPLY\nThat is how it declines.",
        "It says NO_REPLY because the message is for Bob",
    ],
)
async def test_code_and_mentions_are_not_markup(text):
    assert (await answered(text)).messages == [text]
    assert (await answered(f"<think>private</think>{text}")).messages == [text]


@pytest.mark.parametrize(
    "reasoned",
    [
        "<|channel>thought\nprivate<channel|>{}",
        "private<channel|>{}",
        "<think >private</think >{}",
        "private, so answer </think> {}",
        "private, I will go with </think>\n\n{}",
        "private with <think> and with </think> in it, private\n</think>\n{}",
        "<think>it ends with </think>. More private.</think>{}",
        "<seed:think>private</seed:think>{}",
        "◁think▷private◁/think▷{}",
        "<|START_THINKING|>private<|END_THINKING|><|START_RESPONSE|>{}<|END_RESPONSE|>",
        "<|channel|>analysis<|message|>private<|end|><|start|>assistant<|channel|>final<|message|>{}<|return|>",
        "analysisPrivate.assistantfinal{}",
        "Here is my thought process: private. Here is my response: {}",
        "<think>private</think>\n<answer>\n{}\n</answer>",
        "<think>a stray ` tick</think>{}",
        "<think>they mean `</think>`, private</think>{}",
        "<think>\n```\n</think>\n```\nprivate</think>{}",
        "<think>\n```\nprivate</think>{}",
        "private\n```\nprivate\n</think>\n{}",
    ],
)
async def test_each_form_of_reasoning_is_removed(reasoned):
    assert (await answered(reasoned.format("Use `reset`."))).messages == ["Use `reset`."]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("NO_REPLYNO_REPLY", []),
        ("NO_REPLY\n\n**NO_REPLY**.", []),
        ("This is not for me.\n\nNO_REPLY", []),
        ("NO_REPLY - that wasn't addressed to me", []),
        ("Reply: NO_REPLY", []),
        ("**Final answer:** `NO_REPLY`", []),
        ("The user is chatting with a friend.\n\nAnswer: NO_REPLY", []),
        ("NO_REPLY because the message is for Bob", []),
        ("NO_REPLY, since Bob was asked.", []),
        ("NO_REPLY (the message is for Bob)", []),
        ('```json\n{"response": "NO_REPLY"}\n```', []),
        ("I will respond with NO_REPLY.", []),
        ("It is booked.\nAnswer: NO_REPLY", ["It is booked."]),
        ("It is booked. no_reply", ["It is booked."]),
        ("Booked:\nOak\nNO_REPLY", ["Booked:\nOak"]),
        ("It is booked.\n\nNO_REPLY", ["It is booked."]),
        ("It is booked. **NO_REPLY**", ["It is booked."]),
        ("It is booked.NO_REPLYNO_REPLY", ["It is booked."]),
        ("It is booked 👍 NO_REPLY", ["It is booked 👍"]),
        ("NO_REPLYIt is booked.", ["It is booked."]),
        ("[SILENT]\nIt is booked.", ["It is booked."]),
        ("One.\nNO_REPLY\nTwo.", ["One.\n\nTwo."]),
    ],
)
def test_no_bot_shows_the_marker_or_loses_an_answer_to_it(text, shown):
    (turn := turn_of("book it")).say(text)
    assert turn.messages == shown


@pytest.mark.parametrize("finish_reason", ["length", "content_filter"])
@pytest.mark.parametrize(
    ("content", "shown"),
    [
        ("First, why reset it?", ["First, why reset it?" + CUT]),
        ("Run:\n```sh\nreset --", ["Run:\n```sh\nreset --\n```" + CUT]),
        ("Yes.<think>private and", ["Yes." + CUT]),
        ("Yes. <think>it ends with </think> so private", ["Yes." + CUT]),
        ("Yes indeed <think> private and", ["Yes indeed" + CUT]),
        ("Open with <think> and then", ["Open with <think> and then" + CUT]),
        ("NO_REPLYNO_REPLY", []),
    ],
)
async def test_an_answer_that_was_cut_off_says_so(content, shown, finish_reason):
    turn = await answered(content, finish_reason)
    assert turn.messages == shown and not turn.question


@pytest.mark.parametrize(
    "piece",
    [
        "a <think> b ",
        "Reply: ",
        "`",
        "` ",
        "```\n",
        "<think>`</think>",
        "NO_REPLY x",
        "NO_REPLY",
        " ",
        "*",
        "~",
    ],
)
async def test_a_model_stuck_in_a_loop_does_not_hang_the_bot(piece):
    assert (
        (await answered("Start. " + piece * (100_000 // len(piece)) + "!")).messages[0].startswith("Start.")
    )
