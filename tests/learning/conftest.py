import pytest

from orchestrator.config.deciders import build_decider
from orchestrator.lab.replay import replay
from orchestrator.lab.training.models import Trainer
from orchestrator.lab.training.samples import samples_from
from tests.learning.workplace import BOTS, config_of, history, log, person


@pytest.fixture(scope="session")
def train(encoder, tmp_path_factory):
    def run(logs, text=BOTS):
        config, folder = config_of(text), tmp_path_factory.mktemp("model")
        Trainer(config, encoder).write(samples_from(logs, config), folder)
        return folder

    return run


@pytest.fixture(scope="session")
def model(train):
    return train(history(100), BOTS + '[learning]\npolicies = ["trained", "a-mle"]')


@pytest.fixture
def decide(encoder):
    """The decision on the last message. A string is something that Ada says."""

    def run(*messages, config=BOTS, **options):
        settings = config_of(config)
        said = log(*(person(each) if isinstance(each, str) else each for each in messages))
        return list(replay(said, build_decider(settings, encoder, **options), settings))[-1].decision

    return run
