import pytest

from orchestrator.turns.ordinary_names import is_only_a_word


@pytest.mark.parametrize("rest", ["not sure", "not fussed", "oh, and we need two", "um, one more thing"])
def test_a_hesitation_or_a_short_answer_after_a_name_is_said_to_the_bot(rest):
    assert not is_only_a_word("music", rest)


@pytest.mark.parametrize("rest", ["not sport, is what I miss", "films, and books are all I need"])
def test_a_contrast_or_a_list_is_not(rest):
    assert is_only_a_word("music", rest)
