from types import SimpleNamespace

from agentlab.cli import progress


def test_a_long_preparation_reports_to_a_log_now_and_then(capsys, monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.now))
    with progress.Display().activity("Waiting", 10) as advance:
        for _ in range(10):
            clock.now += 3
            advance()
    assert capsys.readouterr().out.splitlines() == ["Waiting...", "40% done", "80% done"]
