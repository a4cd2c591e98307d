import pytest
from burrow import Burrow, Dread

from agentlab.discovery.registry import registry


@pytest.fixture(autouse=True)
def own_parts(monkeypatch):
    for part in (Burrow, Dread):
        monkeypatch.setitem(registry().parts[part.kind], part.option, part)
        monkeypatch.setitem(registry().sources, part, "this process")
