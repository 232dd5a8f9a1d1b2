"""The pool of processes, and the cache of compiled code, on machines that are unlike the developer's."""

import sys
from unittest.mock import Mock

import numba
import pytest

from reportgen import workers
from reportgen.numerics.jit import entry_point


@pytest.mark.parametrize(("platform", "asked", "given"), [("win32", 128, 61), ("win32", 8, 8), ("linux", 128, 128)])
def test_a_pool_keeps_to_the_limit_of_windows(monkeypatch, platform, asked, given):
    monkeypatch.setattr(workers, "ProcessPoolExecutor", pool := Mock())
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        with workers.start_workers(asked):
            assert pool.call_args.args[0] == given


@pytest.mark.parametrize("suffix", ["nbi", "nbc"], ids=["index", "code"])
@pytest.mark.parametrize("damage", [lambda _: b"", lambda content: content[:40], lambda content: bytes(len(content))])
def test_a_damaged_cache_is_compiled_and_saved_again(tmp_path, monkeypatch, suffix, damage):
    def cache_hits():
        def double(value):
            return 2 * value

        compiled = entry_point(double)
        assert compiled(2) == 4
        return sum(compiled.stats.cache_hits.values())

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert cache_hits() == 0
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert [cache_hits(), cache_hits()] == [0, 1]
