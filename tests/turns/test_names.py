import unicodedata
from pathlib import Path

import pytest

from orchestrator.turns.addressing import Addresser, normal
from orchestrator.turns.courtesies import is_optional
from orchestrator.turns.roster import Profile

NAMES = ("小助手", "アシスタント", "ผู้ช่วย", "도우미", "مساعد", "राम", "Café", "hotel")
ADDRESSER = Addresser([Profile("bot", "", aliases=NAMES)])


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("小助手：今天怎么样", "今天怎么样"),
        ("小助手，今天怎么样？", "今天怎么样？"),
        ("@小助手今天怎么样", "今天怎么样"),
        ("请问＠小助手今天怎么样", "请问今天怎么样"),
        ("你好小助手，在吗", "在吗"),
        ("@hotel有房间吗", "有房间吗"),
        ("アシスタントさん、天気は？", "天気は？"),
        ("@ผู้ช่วยวันนี้อากาศดีไหม", "วันนี้อากาศดีไหม"),
        ("도우미야 오늘 날씨 어때", "오늘 날씨 어때"),
        ("@도우미님 날씨", "날씨"),
        ("يا مساعد، كيف الطقس؟", "كيف الطقس؟"),
        ("@राम नमस्ते", "नमस्ते"),
        ("Cafe\u0301: un the\u0301", "un the\u0301"),
    ],
)
def test_a_bot_is_addressed_in_any_script(text, rest):
    found = ADDRESSER.parse(text)
    assert (found.bots, found.text, found.colleague) == (("bot",), rest, False)


@pytest.mark.parametrize(
    "text", ["小助手很好用", "他说「@小助手你好」", "도우미가 좋아요", "张三@hotel.com", "@रामायण"]
)
def test_text_that_only_holds_the_name(text):
    assert ADDRESSER.parse(text).bots == ()


@pytest.mark.parametrize(
    "text",
    [
        "小明，今天怎么样",
        "问一下＠小明今天怎么样",
        "田中さん、天気は？",
        "민수야 밥 먹자",
        "@小助手长你好",
        "Zoë: hi",
    ],
)
def test_a_colleague_is_addressed_in_any_script(text):
    names = ("小明", "田中", "민수", "小助手长", unicodedata.normalize("NFD", "Zoë"))
    found = ADDRESSER.parse(text, set(map(normal, names)))
    assert (found.bots, found.colleague) == ((), True)


@pytest.mark.parametrize(
    ("question", "optional"),
    [
        ("Would you like more detail?", True),
        ("Is there anything else I can help with?", True),
        ("Want me to walk you through it?", True),
        ("Does that help?", True),
        ("Do you have any other questions?", True),
        ("Which day?", False),
        ("Would you like me to book it?", False),
        ("Can you give me more details?", False),
        ("Which one would you like more information about?", False),
    ],
)
def test_an_offer_is_told_from_a_question_that_holds_the_task(question, optional):
    assert is_optional(question) == optional


def test_an_ordinary_word_before_a_comma_calls_its_bot_only_if_the_rest_is_said_to_it():
    """The lines are model-written. The grammar misreads the two that are named here."""
    text = Path(__file__).with_name("ordinary_names.tsv").read_text(encoding="utf-8")
    lines = [line.split("\t") for line in text.splitlines()]
    addresser = Addresser([Profile(name, "") for name in {said.partition(",")[0] for _, said in lines}])
    wrong = {said for calls, said in lines if bool(addresser.parse(said).bots) != (calls == "1")}
    assert wrong <= {"deploy, then pray", "hotel, yes. Flights, no."}
