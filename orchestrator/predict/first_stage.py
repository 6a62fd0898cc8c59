"""Settles what is plainly talk, or plainly for one bot, without the encoder. That is most messages."""

from orchestrator.predict.features import Outline
from orchestrator.predict.policy import Opinion
from orchestrator.predict.space import softmax
from orchestrator.predict.weights import Network
from orchestrator.turns.prediction import Situation

SURE_OF_SILENCE = 0.93
SURE_OF_A_BOT = 0.85


def settle(situation: Situation, outline: Outline, network: Network) -> Opinion | None:
    """None where it is in doubt."""
    possible = [0, *(at for at, bot in enumerate(outline.contenders, 1) if bot)]
    silence, *chances = softmax(network(outline.summary)[possible]).tolist()
    bots, total = [*filter(None, outline.contenders)], sum(chances) or 1.0
    if silence >= SURE_OF_SILENCE:
        sure = not situation.wanted  # or which bot it is for has still to be found
    else:  # the last contender stands for every other bot too
        named = bots[chances.index(max(chances))] != outline.contenders[-1]
        sure = max(chances) >= SURE_OF_A_BOT and named and not outline.unfamiliar
    shares = {bot: chance / total for bot, chance in zip(bots, chances, strict=True)}
    return Opinion(shares, silence) if sure else None
