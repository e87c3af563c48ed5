"""Files that an earlier version wrote still open, answer as they did, and train on."""

import json

import numpy as np
import pytest
from models.make import FOLDER, answers, examples
from numpy.testing import assert_allclose

import crbm


@pytest.mark.parametrize("name", examples())
def test_a_saved_model_repeats_its_answers(name):
    rbm, record = crbm.load(FOLDER / f"{name}.npz"), json.loads((FOLDER / f"{name}.json").read_text())
    for method, values in answers(rbm, record["rows"]).items():
        assert_allclose(values, record["answers"][method], atol=1e-4, err_msg=method)
    assert rbm.log_partition().method == "exact"
    before = rbm.components_
    assert not np.array_equal(rbm.partial_fit(record["rows"]).components_, before)
