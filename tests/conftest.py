import gc
import os
import tempfile

import pytest
from hypothesis import settings

from browsers import driver, reader  # noqa: F401 (fixtures)

settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


def pytest_configure(config):
    """The workers share one cache, which is never the user's own."""
    if "AGENTLAB_CACHE" not in os.environ:
        cache = tempfile.TemporaryDirectory(prefix="agentlab-cache-")
        config.add_cleanup(cache.cleanup)
        os.environ["AGENTLAB_CACHE"] = cache.name


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AGENTLAB_PLUGINS", "")


@pytest.fixture(autouse=True, scope="module")
def sparing_the_collector():
    """Searching all that earlier modules have imported and cached for garbage would take a tenth of the time."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(10_000)
