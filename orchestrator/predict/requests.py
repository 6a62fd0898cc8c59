"""Finds the requests in a message that touches on several bots' subjects."""

from orchestrator.predict.clauses import Clause, clauses, without_landmark
from orchestrator.predict.policy import Policy
from orchestrator.predict.wording import wording
from orchestrator.turns.prediction import Exchange, Request, Situation

_SURE = 0.7


def requests(situation: Situation, policy: Policy) -> list[Request]:
    """One for each bot, in the order asked. It is empty if the message is best taken whole."""
    first, *rest = clauses(situation.text)
    rest = [clause for clause in rest if wording(clause.text).stems or wording(clause.text).thanks]
    if not rest:
        head = without_landmark(situation.text)
        bot = (
            _opens(Clause(head, head), policy)
            if head != situation.text and wording(head).introduced
            else None
        )
        return [Request(bot, situation.text)] if bot else []
    if not wording(first.text).stems or not (bot := _opens(first, policy)):
        return []
    found = {bot: first.request}
    for clause in rest:
        if not wording(clause.text).stems:
            continue
        # "Get me a cab, and I must leave the hotel by six" is a detail: the first bot would keep it.
        following = Situation(clause.request, floor=bot, history=(Exchange("", found[bot], None, bot=bot),))
        if (other := _opens(clause, policy)) and other == _likeliest(following, policy)[0]:
            bot = other
        found[bot] = f"{found[bot]} and {clause.text}" if bot in found else clause.request
    # Closing with thanks must not hand a lone request to a bot that answers thanks.
    if len(found) == 1 and not all(wording(clause.text).thanks for clause in rest):
        return []
    return [Request(bot, text) for bot, text in found.items()]


def _opens(clause: Clause, policy: Policy) -> str | None:
    """The bot that would answer this clause as an opening message."""
    if wording(clause.text).thanks:
        return None
    bot, probability = _likeliest(Situation(clause.request), policy)
    return bot if probability >= _SURE else None


def _likeliest(situation: Situation, policy: Policy) -> tuple[str, float]:
    opinion = policy.weigh(situation)
    bot = max(opinion.shares, key=opinion.shares.__getitem__)
    return bot, opinion.shares[bot] * (1 - opinion.silence)
