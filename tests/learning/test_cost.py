"""What a decision may cost: no memory for long messages."""

import zipfile

import numpy as np
import pytest

from orchestrator.predict.clauses import clauses
from orchestrator.predict.encoder import MAX_CHARACTERS
from orchestrator.predict.learned.model import Model
from orchestrator.runtime.errors import OperatorError


def test_only_the_opening_of_a_long_message_is_remembered(encoder):
    opening = "vpn " * MAX_CHARACTERS
    assert encoder.encode(opening + "one") is encoder.encode(opening + "two")


def test_a_model_that_claims_a_huge_array_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "trained.npz", "w") as file, file.open("hidden.npy", "w") as entry:
        np.lib.format.write_array_header_1_0(
            entry, {"descr": "<f4", "fortran_order": False, "shape": (2**50,)}
        )
    with pytest.raises(OperatorError, match="damaged"):
        Model.load(tmp_path)


@pytest.mark.parametrize("gap", ["\n", " ", ".", ",\n", "?! "])
def test_a_long_gap_does_not_hide_a_second_request(gap):
    found = clauses(f"I need a room{gap * 150} and a cab")
    assert [clause.request for clause in found][1:] == ["I need a cab"]
