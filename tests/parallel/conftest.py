import pytest

from lure_hf.parallel import Crew, batch, pool


@pytest.fixture
def crew(monkeypatch):
    monkeypatch.setattr(batch, "usable_cores", lambda: 4)
    # On a busy machine these would make the caller keep rows that a test means for a worker.
    monkeypatch.setattr(pool, "perf_counter", lambda: 0.0)
    monkeypatch.setattr(pool, "_LOAD_SECONDS", 60)
    monkeypatch.setattr(pool, "_MOST_WITH_CALLER", 0)
    crew = Crew()
    yield crew
    crew.stop()
