"""Checks, in bounded memory, that no two used rows share an id."""

import math
from functools import partial

import numpy as np
import pyarrow as pa

from reportgen.data.arrow import Array, select, take, text_bytes, to_numpy
from reportgen.data.blocks import Block
from reportgen.data.passes import BlockPasses, BlockView
from reportgen.data.wording import SHOWN, quote, some_quoted
from reportgen.spec.models import Spec

IDS_PER_PASS = 1_000_000


def check_unique_ids(spec: Spec, passes: BlockPasses, used: int) -> None:
    """Raise if an id is repeated. The ids are partitioned by a checksum, and each pass gathers one partition."""
    shares = math.ceil(used / IDS_PER_PASS)
    for share in range(shares):
        ids = pa.chunked_array(list(passes.over_blocks(partial(_ids_in_share, share, shares), "Checking ids")))
        distinct, counts = ids.value_counts().flatten()
        if len(distinct) < len(ids):
            repeated = select(distinct, to_numpy(counts, np.int64) > 1)
            raise spec.origin.error(
                ("data", "id"),
                f"Column {quote(str(spec.data.id))} cannot name the rows, since more than one has "
                f"{some_quoted(repeated[:SHOWN].to_pylist(), len(repeated))}. Remove this key to have the rows "
                "numbered. If rows that share a value belong together, name the column under `cluster`.",
            )


def _ids_in_share(share: int, shares: int, view: BlockView, block: Block) -> Array:
    indices = view.indices()
    ids = block.ids if indices is None else take(block.ids, indices)
    bounds, data = text_bytes(ids)
    checksums = np.add.reduceat(data.astype(np.uint32) ** 4, bounds[:-1])  # a used row's id is never empty
    return select(ids, checksums % 65521 % shares == share)
