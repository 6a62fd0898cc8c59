from orchestrator.lab.training.samples import samples_from
from tests.learning.workplace import bot, config_of, log, person

CONFIG = config_of()


def labels(*logs):
    return [(sample.situation.text, sample.bot) for sample in samples_from(logs, CONFIG)]


def test_answers_and_silences_are_labels():
    said = log(person("nice day", "bo"), person("vpn is down"), bot("helpdesk"))
    assert labels(said) == [("nice day", None), ("vpn is down", "helpdesk")]


def test_an_unconfirmed_guess_is_context_only():
    said = log(person("vpn is down", confirmed=False), bot("helpdesk"), person("@leave a day off"))
    [sample] = samples_from([said], CONFIG)
    assert (sample.bot, sample.situation.floor, sample.exceptional) == ("leave", "helpdesk", True)


def test_neither_the_name_nor_being_wanted_gives_the_label_away():
    [sample] = samples_from([log(person("HelpDesk: vpn is down"), bot("helpdesk"))], CONFIG)
    assert (sample.situation.text, sample.situation.wanted) == ("vpn is down", False)


def test_where_bots_answered_only_mentions_silence_is_no_label():
    mentions = log(person("my vpn is down", "bo"), person("@leave a day off"), bot("leave"))
    unanswered = log(person("reset my password"))
    assert labels(mentions, unanswered) == [("a day off", "leave")]


def test_a_history_of_mentions_does_not_borrow_the_standing_of_other_logs():
    listening = log(person("vpn is down"), bot("helpdesk"))
    mentions = log(person("my laptop died", "bo"), person("@leave a day off"), bot("leave"))
    found = labels(listening, listening, mentions, log(person("nice day")))
    assert [text for text, key in found if key is None] == ["nice day"]


def test_a_message_to_several_bots_labels_none():
    assert labels(log(person("@helpdesk @leave hello"), bot("helpdesk"), bot("leave"))) == []


def test_one_long_channel_has_parts_to_hold_back():
    days = [each for day in range(3) for each in (person("vpn", at=day * 86_400), bot("helpdesk"))]
    assert len({sample.conversation for sample in samples_from([log(*days)], CONFIG)}) == 3
