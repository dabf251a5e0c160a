import pytest

from tests.debugging import BROKEN, CLEAN, debugging


@pytest.fixture(autouse=True)
def state_folder(tmp_path, monkeypatch):
    """Where sessions are kept. No test touches the user's own, or depends on the user's colours."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    for name in ("NO_COLOR", "COLORFGBG", "RADBG_THEME"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "state"


@pytest.fixture
def clean(tmp_path):
    with debugging(tmp_path, CLEAN) as debugger:
        yield debugger


@pytest.fixture
def broken(tmp_path):
    with debugging(tmp_path, BROKEN) as debugger:
        yield debugger
