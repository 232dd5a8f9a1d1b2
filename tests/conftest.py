import pytest
from hypothesis import settings
from support import SPECS

import reportgen

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """The output folder of one of specs/, built once."""
    parent = tmp_path_factory.mktemp("examples")

    def folder(name):
        return parent / name if (parent / name).exists() else reportgen.run(SPECS / f"{name}.yaml").write(parent / name)

    return folder
