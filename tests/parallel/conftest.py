import pytest

from lure_hf.parallel import Crew, batch


@pytest.fixture
def crew(monkeypatch):
    monkeypatch.setattr(batch, "usable_cores", lambda: 4)
    crew = Crew()
    yield crew
    crew.stop()
