import pytest

from agentlab.discovery.registry import registry
from burrow import Burrow, Dread


@pytest.fixture(autouse=True)
def own_parts(monkeypatch):
    for part in (Burrow, Dread):
        monkeypatch.setitem(registry().parts[part.kind], part.option, part)
        monkeypatch.setitem(registry().sources, part, "this process")
