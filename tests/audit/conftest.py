import pytest

from reportgen.commands.verify import verify as verify_folder


@pytest.fixture
def verify(capsys):
    """`reportgen verify` in this process: its exit code, and what it printed."""

    def run(folder, data=None):
        return verify_folder(folder, data), capsys.readouterr().out

    return run
