"""Checks that each bot works, and that the bots can be told apart."""

import asyncio
from statistics import fmean

import numpy as np

from bots import Bot, BotError
from bots.bot import Failure
from bots.loops import run_until
from bots.remote import RemoteBot
from bots.remote.replies import Doubt
from orchestrator.config.config import Config, Member
from orchestrator.predict.encoder import Encoder
from orchestrator.predict.space import space_for
from orchestrator.predict.weights import Weights
from orchestrator.setup.findings import Finding, Findings
from orchestrator.web.floor_api import MIN_TOKEN_LENGTH

_CHECK_SECONDS = 15
_ALIKE = 0.8
"""The cosine above which two requests are much the same."""
_EXAMPLES = 50
_PAIRS = 20
_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


async def check_bots(config: Config, findings: Findings) -> None:
    findings.all += await asyncio.gather(*(_check(config, member) for member in config.members.values()))


async def _check(config: Config, member: Member) -> Finding:
    check, fault = f"bot {member.profile.key}", None
    if member.self_hosted:
        if len(config.environ.get(name := member.floor_token_env, "")) < MIN_TOKEN_LENGTH:
            fault = (
                f"It cannot ask for the floor. Set {name} to {MIN_TOKEN_LENGTH} or more random characters."
            )
    elif member.code is None:
        fault = "It has no kind, so only replay, train and evaluate can use it. To run it, give it a `kind`."
    else:
        try:
            bot = member.code
            fault = await (_fault_of(bot) if isinstance(bot, RemoteBot) else asyncio.to_thread(_apart, bot))
        except Failure as error:
            message = f"{error}. It said: {error.quoted}" if error.quoted else str(error)
            return Finding(check, "warning" if isinstance(error, Doubt) else "fault", message)
    return Finding(check, "fault", fault) if fault else Finding(check, "ok", "Ready.")


def _apart(bot: Bot) -> str | None:
    """An author's code gets a loop of its own, where it can neither block nor end the other checks."""
    with asyncio.Runner() as runner:
        run_until(checking := runner.get_loop().create_task(_fault_of(bot)))
        return checking.result()


async def _fault_of(bot: Bot) -> str | None:
    try:
        try:
            async with asyncio.timeout(_CHECK_SECONDS):
                await bot.check()
        finally:
            async with asyncio.timeout(_CHECK_SECONDS):
                await bot.close()
    except Failure:
        raise
    except BotError as error:
        return str(error)
    except TimeoutError:
        return f"It did not answer within {_CHECK_SECONDS} s. Check that it is running and can be reached."
    except (
        Exception,
        SystemExit,
        KeyboardInterrupt,
    ) as error:  # the author's code, whose message may hold a secret
        return f"Its check() or close() raised {type(error).__name__}. Fix that, or raise BotError."
    return None


def check_language(config: Config, encoder: Encoder, findings: Findings) -> None:
    space = space_for(encoder, Weights.load())
    if space.is_multilingual:
        findings.add("language", "ok", f"{encoder.name} reads many languages.")
        return
    foreign = [
        profile.key
        for profile in config.profiles
        if fmean(map(space.is_foreign, profile.examples[:_EXAMPLES] or (profile.description,))) >= 0.5
    ]
    limit = (
        f"{encoder.name} reads only English, so a message in another language gets silence unless it "
        "addresses a bot or is close to an example."
    )
    fix = (
        f"The examples of {', '.join(foreign[:_PAIRS])} are not in English. Under [predictor], set encoder = "
        f'"{_MULTILINGUAL}" and encoder_file = "model.safetensors".'
    )
    findings.add("language", "warning" if foreign else "ok", f"{limit} {fix}" if foreign else limit)


def check_overlap(config: Config, encoder: Encoder, findings: Findings) -> None:
    texts = [
        (profile.key, text)
        for profile in config.profiles
        for text in (profile.description, *profile.examples[:_EXAMPLES])
    ]
    vectors = encoder.encode_all([text for _, text in texts])
    owners = np.array([key for key, _ in texts])
    closest: dict[frozenset[str], tuple[float, int, int]] = {}
    for index, vector in enumerate(vectors):
        likeness = np.where(owners == owners[index], 0, vectors @ vector)
        other = int(likeness.argmax())
        if likeness[other] >= _ALIKE:
            pair = frozenset(owners[[index, other]])
            match = (float(likeness[other]), min(index, other), max(index, other))
            closest[pair] = max(closest.get(pair, match), match)
    for _, one, other in sorted(closest.values(), reverse=True)[:_PAIRS]:
        (first, its), (second, theirs) = texts[one], texts[other]
        findings.add(
            "examples",
            "warning",
            f"{first} and {second} overlap: {its[:100]!r} is much like {theirs[:100]!r}. "
            "Keep such requests with one of them, or reword them to show the difference.",
        )
    if not closest:
        findings.add("examples", "ok", "No two bots' examples overlap.")
