"""A quick version of `benchmarks/run.py false-alarms`."""

import pytest

from studies import DESIGNS, Studies


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    return Studies(tmp_path_factory.mktemp("studies"))


@pytest.mark.parametrize("design", DESIGNS)
def test_noise_is_seldom_called_an_effect_and_an_effect_seldom_missed(studies, design):
    assert studies.rate(design, 0, 50) <= 0.14  # a true 5% gives more in one such test of 300
    assert studies.rate(design, 1, 8) >= 0.75
