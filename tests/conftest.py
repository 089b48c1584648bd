"""Set-up that every pytest file shares. Being here also puts `tools` on the import path."""
import pytest

ALL_SKIPPED = 77  # ctest's SKIP_RETURN_CODE

# So that their failures show the values.
pytest.register_assert_rewrite("faults", "jacobi")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pytest_sessionfinish(session, exitstatus):
    """A file whose tests were all skipped must not read as passed."""
    stats = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if exitstatus == 0 and stats.get("skipped") and not stats.get("passed"):
        session.exitstatus = ALL_SKIPPED
