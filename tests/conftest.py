import gc
import os

import pytest
from hypothesis import settings
from support import SHARED, SPECS

import reportgen

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")
gc.set_threshold(100_000)  # at the default, the collector walks every loaded library many times in each run


def pytest_configure(config):
    config.addinivalue_line("markers", "needs_shared: reads data that the project may not ship, from ../shared")


def pytest_collection_modifyitems(items):
    if not SHARED.is_dir():
        items[:] = [item for item in items if not item.get_closest_marker("needs_shared")]


def fail_if_skipped_in_ci(report):
    """A skip there would hide a missing tool, and with it an untested feature."""
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI") == "true":
        report.outcome, report.longrepr = "failed", f"No test may be skipped in CI. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_if_skipped_in_ci((yield))


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """The output folder of one of specs/, built once."""
    parent = tmp_path_factory.mktemp("examples")

    def folder(name):
        return parent / name if (parent / name).exists() else reportgen.run(SPECS / f"{name}.yaml").write(parent / name)

    return folder
