import json

import pytest
from typer.testing import CliRunner

from orchestrator.admin.training import train_in_background
from orchestrator.cli import app
from orchestrator.config.loading import load_config
from orchestrator.lab.training.models import split
from orchestrator.lab.training.samples import samples_from
from orchestrator.predict.learned.versions import KEPT, current_model, promote, rollback
from orchestrator.runtime.errors import OperatorError
from tests.harness import Channel, running_hub
from tests.learning.workplace import BOTS, history, log, person, write
from tests.office import helpdesk, leave


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bots.toml").write_text(BOTS)
    return load_config(tmp_path / "bots.toml")


def floorkeeper(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--config", "bots.toml"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_out_writes_a_model_for_evaluate_and_nothing_else_changes(config, tmp_path):
    logs = write(tmp_path / "log.jsonl", history(40))
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "notes.txt").write_text("mine")
    floorkeeper("train", logs, "--out", "out")
    report = json.loads(floorkeeper("evaluate", logs, "--model", "out", "--json"))
    assert (report["routing"], report["interruptions"]) == (1, 0)
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"model.json", "trained.npz", "notes.txt"}
    assert current_model(config.models_folder) is None


def test_a_model_is_used_only_on_evidence_and_can_be_rolled_back(config, tmp_path):
    logs = history(400)
    good = write(tmp_path / "good.jsonl", logs)
    assert "Model 1 is now in use" in floorkeeper("train", good)

    assert "not clearly better" in floorkeeper("train", good)

    # Wrong labels everywhere but in the conversations that are held back.
    held = {sample.conversation.split()[0] for sample in split(samples_from(logs, config))[1]}
    pairs = zip(logs, history(400, swapped=True), strict=True)
    spoilt = write(
        tmp_path / "bad.jsonl", [right if str(right.id) in held else wrong for right, wrong in pairs]
    )
    assert "Kept model 1" in floorkeeper("train", spoilt)
    assert current_model(config.models_folder) == tmp_path / "models" / "1"

    (current_model(config.models_folder) / "trained.npz").write_bytes(b"damaged")
    assert "Model 2 is now in use" in floorkeeper("train", good)
    assert "model 1" in floorkeeper("train", "--rollback")
    assert "cold start" in floorkeeper("train", "--rollback")
    with pytest.raises(OperatorError, match="nothing to roll back"):
        floorkeeper("train", "--rollback")


def test_old_versions_are_dropped_and_no_path_is_used_twice(config, tmp_path):
    def save():
        (draft := tmp_path / "models" / "draft").mkdir(parents=True)
        (draft / "model.json").touch()
        return promote(config.models_folder, draft)

    paths = [save() for _ in range(KEPT + 2)]
    assert [path.exists() for path in paths] == [False] * 2 + [True] * KEPT
    rollback(config.models_folder)
    assert current_model(config.models_folder) == paths[-2]
    assert save() not in paths


def test_too_little_to_check_changes_nothing(config, tmp_path):
    assert "too few" in floorkeeper("train", write(tmp_path / "log.jsonl", history(40, chat=False)))
    assert current_model(config.models_folder) is None


@pytest.mark.parametrize(
    ("logs", "options", "complaint"),
    [
        ([], [], "no conversations"),
        ([log(person("hello"))], [], "nothing to learn from"),
        (history(1), ["--out", "bots.toml"], "is a file"),
        (history(1), ["--out", "bots.toml/model"], "could not be written"),
    ],
)
def test_bad_input_is_named(config, tmp_path, logs, options, complaint):
    with pytest.raises(OperatorError, match=complaint):
        floorkeeper("train", write(tmp_path / "log.jsonl", logs), *options)


@pytest.mark.timeout(600)  # the child yields to whatever else the machine is doing
async def test_it_learns_from_the_database_of_a_running_hub(config, tmp_path):
    async with running_hub(tmp_path, bots=[helpdesk(), leave()]) as hub:
        channel = Channel(hub)
        for number in range(350):  # which tenth is held back depends on the hour, and must always be enough
            await channel.say(f"it{number}", "@helpdesk a question about kestrel")
            await channel.say(f"hr{number}", "@leave a question about plover")
        assert "Model 1 is now in use" in await train_in_background(config, f"sqlite:///{tmp_path}/hub.db")
    assert current_model(config.models_folder)


async def test_a_failure_in_the_background_is_a_sentence(config, tmp_path):
    said = await train_in_background(config, f"sqlite:///{tmp_path}/none.db")
    assert said.startswith("Nothing was trained. There is no database")
    assert not (tmp_path / "none.db").exists()
