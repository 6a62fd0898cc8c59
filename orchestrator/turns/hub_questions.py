"""Where the hub has a question of its own open, finds whether a message answers it."""

from orchestrator.turns import answers
from orchestrator.turns.conversation import Conversation, Deferred
from orchestrator.turns.expecting import spoken_to_since
from orchestrator.turns.messages import Author
from orchestrator.turns.prediction import Prediction, Situation
from orchestrator.turns.receivers import Receivers


def find_answer(
    person: Author,
    receivers: Receivers,
    situation: Situation,
    conversation: Conversation,
    expected: str | None,
) -> tuple[str, answers.Answer, Prediction] | None:
    """The text for the bot, the answer, and what stands in for the prediction."""
    text, answer, bot = receivers.text, None, None
    if conversation.at_red:
        answer, bot = answers.after_red(text), conversation.partner
    elif (offer := conversation.offer) and (receivers.wanted or _stands(offer, person, situation)):
        bot = offer.request.bot
        # "Yes, and I need a train" accepts nothing: it is a request of its own.
        # Nor does "yes, more detail please", where the floor has made an offer of its own.
        unclaimed: set[str | None] = {bot} if offer.whole else {None, bot}
        if not conversation.question and not offer.whole:
            unclaimed.add(conversation.floor)
        if answers.is_bare(text) or expected in unclaimed:
            answer = answers.after_offer(text)
        if answer == "accept":
            text = offer.request.text if answers.is_bare(text) else f"{offer.request.text}\n{text}"
    if answer is None or bot is None or receivers.bots not in ((), (bot,)):
        return None
    return text, answer, Prediction(bot, "answer", {bot: 1.0})


def _stands(offer: Deferred, person: Author, situation: Situation) -> bool:
    """Leave to act must be meant: once the talk has moved on, a typed "yes" may be for anyone."""
    if not offer.whole:
        return True
    is_next = bool(situation.history) and situation.history[-1].id == offer.message_id
    return is_next and not spoken_to_since(situation.lines, person)
