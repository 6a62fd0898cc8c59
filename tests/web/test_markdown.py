import json

import pytest

from orchestrator.web.markdown import tree


@pytest.mark.parametrize(
    "text",
    [
        "[a](javascript:alert(1))",
        "[a](JaVaScRiPt&colon;alert(1))",
        "<javascript:alert(1)>",
        "![a](data:image/png;base64,AAAA)",
        "[a](//localhost/a) [b](/api/hub) [c](#rules)",
        "<a href='https://localhost'>a</a>",
    ],
)
def test_only_web_and_mail_addresses_become_links(text):
    assert '"href"' not in json.dumps(tree(text))


def test_a_table_is_rendered():
    assert tree("|a|b|\n|-|-|\n|1|2|")[0]["tag"] == "table"


@pytest.mark.parametrize(
    "text",
    ["*" * 1000 + "a" + "*" * 1000, "|a" * 200 + "\n" + "|-" * 200 + "\na" * 600],
    ids=["deep", "wide"],
)
def test_no_text_makes_a_tree_out_of_all_proportion(text):
    assert len(json.dumps(tree(text))) < 20 * len(text)
