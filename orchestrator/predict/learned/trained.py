"""The trained policy. The network answers alone where it is sure and on ground that it knows.

Elsewhere it is pooled with the cold policy, which costs passes of the encoder. The cold policy also speaks
for each bot as far as the logs have not, which is what makes a new bot routable at once.
"""

from collections import Counter
from collections.abc import Sequence

from orchestrator.predict.learned.calibration import Calibration, as_logits, maturity
from orchestrator.predict.learned.cues import Cues, cues, word_hashes
from orchestrator.predict.learned.model import NAME, Model, Reading
from orchestrator.predict.policy import Opinion, Policy
from orchestrator.turns.prediction import Situation
from orchestrator.turns.roster import Profile

# Numbers of labelled messages, as scales of `maturity`.
_TO_KNOW_A_BOT = 10
_TO_KNOW_SILENCE = 100
_TO_ANSWER_ALONE = 4000

_KNOWN = 0.99
_DOUBT = 0.4
_FAMILIAR = 0.7
_PLAUSIBLE = 0.3

# Shares of the messages to bots in which a word is found.
_RARE = 0.0002
_UNCOMMON = 0.002


def doubt_allowed(ordinary_messages: int) -> float:
    return _DOUBT * maturity(ordinary_messages, _TO_ANSWER_ALONE)


class TrainedPolicy:
    name = NAME

    def __init__(self, model: Model, profiles: Sequence[Profile], cold: Policy) -> None:
        self._model, self._cold = model, cold
        model.read(cues(Situation("")), {})  # builds its indexes before the first message
        self._keys: list[str] = model.keys.tolist()
        self._positions = {key: position for position, key in enumerate(self._keys)}
        counts = dict(zip(self._keys, model.counts.tolist(), strict=True))
        self._trust = {bot.key: maturity(counts.get(bot.key, 0), _TO_KNOW_A_BOT) for bot in profiles}
        self._removed = [key for key in self._keys if key not in self._trust]
        self._young = {key for key, trust in self._trust.items() if trust < _KNOWN}
        self._young_words = _telling_words(profiles, self._young, model)
        self._alone, self._pooled = Calibration(*model.alone.tolist()), Calibration(*model.pooled.tolist())
        which, whether = model.evidence.tolist()
        self._maturity = maturity(which, _TO_ANSWER_ALONE)
        self._doubt = doubt_allowed(which)
        self._knows_silence = maturity(whether, _TO_KNOW_SILENCE) >= _KNOWN

    def weigh(self, situation: Situation) -> Opinion:
        return self._weigh(situation, self._doubt)

    def glance(self, situation: Situation) -> Opinion:
        """For parts of a message, where a mature network's doubt is answer enough."""
        return self._weigh(situation, 1.0 if self._maturity >= _KNOWN else self._doubt)

    def _weigh(self, situation: Situation, doubt: float) -> Opinion:
        found = cues(situation)
        reading = self._model.read(found, self._positions)
        shares = self._alone.shares(reading.logits)
        familiar = reading.familiarity >= _FAMILIAR
        # With no silences to learn from, only an undisturbed person's usual words are taken to want a bot.
        usual = familiar and (situation.alone or situation.wanted or _is_undisturbed(situation))
        silence = float(self._alone.silence(reading.silence)) if self._knows_silence else 0.0

        likelihoods: list[float] = shares.tolist()
        best = likelihoods.index(max(likelihoods))
        quiet = not situation.wanted and 1 - silence < doubt / 2 and silence > 0.5
        sure = (
            1 - likelihoods[best] < doubt
            and (situation.wanted or silence < doubt / 2)
            and (familiar if self._knows_silence else usual)
            and self._keys[best] in self._trust
        )
        if (quiet or sure) and not self._may_be_young(situation, found, reading):
            hedged = dict(zip(self._keys, self._alone.hedged(shares).tolist(), strict=True))
            for key in self._removed:
                del hedged[key]
            total = sum(hedged.values())
            return Opinion({key: share / total for key, share in hedged.items()}, silence)
        return self._pool(reading, self._cold.weigh(situation), usual=usual)

    def _may_be_young(self, situation: Situation, found: Cues, reading: Reading) -> bool:
        """Whether the message could be for a bot that the logs have hardly shown."""
        if not self._young or situation.floor in self._young:
            return bool(self._young)
        if not reading.new_word and self._young_words.isdisjoint(found.hashes[: found.words]):
            return False
        # With no dialogue to compare it with, the text costs one pass of the encoder and not several.
        alone = self._cold.weigh(Situation(situation.text))
        return not self._young.isdisjoint(bot for bot, share in alone.shares.items() if share >= _PLAUSIBLE)

    def _pool(self, reading: Reading, cold: Opinion, *, usual: bool) -> Opinion:
        logits, silence_logit = as_logits(cold, self._keys)
        pooled = self._pooled.hedged(self._pooled.shares(reading.logits, logits))
        learned = dict(zip(self._keys, pooled.tolist(), strict=True))
        silence = float(self._pooled.silence(reading.silence, silence_logit))
        if usual and not self._knows_silence:
            silence *= 1 - self._maturity

        # The cold policy shares out what the network gave a removed bot, or cannot know of a young one.
        vacant = sum(learned.pop(key) for key in self._removed)
        kept = {key: share * (1 - self._trust[key]) for key, share in cold.shares.items()}
        rest = max(0.0, 1 - sum(kept.values()))
        shares = {key: rest * share for key, share in learned.items()}
        for key, share in cold.shares.items():
            shares[key] = shares.get(key, 0.0) + kept[key] + rest * vacant * share
        believed = rest * (1 - vacant)
        silence = believed * silence + (1 - believed) * cold.silence
        total = sum(shares.values())
        shares = {key: share / total for key, share in shares.items()}
        return Opinion(shares, silence, cold.off_topic and silence > 0.5)


def _is_undisturbed(situation: Situation) -> bool:
    """Others are about, but the last two lines are this person's own and its answer."""
    if not situation.floor or len(situation.lines) < 2:
        return False
    asked, answer = situation.lines[-2:]
    return asked.author.id == answer.to == situation.speaker


def _telling_words(profiles: Sequence[Profile], young: set[str], model: Model) -> set[int]:
    """The words of young bots that the logs have hardly shown, or that are mostly one bot's own."""
    uses = {
        bot.key: Counter(
            word for text in (*bot.names, bot.description, *bot.examples) for word in word_hashes(text)
        )
        for bot in profiles
    }
    everyone: Counter[int] = Counter()
    for counts in uses.values():
        everyone.update(counts)
    telling: set[int] = set()
    for bot in (bot for bot in profiles if bot.key in young):
        said, name = uses[bot.key], word_hashes(" ".join(bot.names))
        for word, rate in zip(said, (model.times_heard([*said]) / model.counts.sum()).tolist(), strict=True):
            own = 2 * said[word] > everyone[word] + 1
            if rate <= _RARE or (own and (rate <= _UNCOMMON or word in name)):
                telling.add(word)
    return telling
