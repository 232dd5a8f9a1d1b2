"""`reportgen predict` applies an output folder's model to new rows, and writes the predictions as CSV."""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from reportgen.audit.corrections import corrections_since
from reportgen.audit.manifest import MANIFEST, listed_files, listed_groups, read_json, run_folder, sha256
from reportgen.audit.migrations import read_predictor, read_results, read_spec
from reportgen.data.deriving.table import raw_columns
from reportgen.data.engines import open_engine
from reportgen.data.inference.other_file import first_look
from reportgen.data.inference.roles import options
from reportgen.data.new_rows import read_new
from reportgen.data.rows import NewRows
from reportgen.errors import OutputError
from reportgen.prediction.new_rows import column_names, predict
from reportgen.render.csv_text import csv_columns, csv_rows
from reportgen.results.analysis import FORMAT
from reportgen.results.predictor import Predictor
from reportgen.spec.models import Spec
from reportgen.spec.resolved import as_reported

_HEADERS = {with_mean: csv_rows([column_names(with_mean=with_mean)]) for with_mean in (False, True)}
_TALLIES = ("rows", "without a prediction", "flagged as extrapolation")


def main(folder: Path, new: Path, out: Path | None) -> int:
    if groups := listed_groups(folder):
        example = folder / next(iter(groups.values()))
        raise OutputError(f"{folder} has a model for each group. Give one group's folder, such as {example}.")
    model, spec = _read_model(folder), as_reported(read_spec(folder), read_results(folder))
    _check_scale(folder, model, spec, new)
    counts = Counter[str]()

    def as_csv(rows: NewRows) -> tuple[bytes, tuple[int, ...]]:
        found = predict(model, rows)
        tallies = len(found.id), int(np.isnan(found.prediction).sum()), int(found.extrapolation.sum())
        return csv_columns(found.columns.values()), tallies

    def pieces() -> Iterator[bytes]:
        # The header is held back until the first rows are read, so that a bad file prints nothing.
        header = _HEADERS[model.smearing is not None]
        with open_engine() as engine:
            for text, tallies in engine.map((as_csv, rows) for rows in read_new(new, model.columns, spec, engine)):
                counts.update(dict(zip(_TALLIES, tallies, strict=True)))
                yield header + text
                header = b""

    if out is None:
        sys.stdout.flush()
        sys.stdout.buffer.writelines(pieces())
    else:
        _write(out, pieces(), new)
    print(", ".join(f"{count:,} {what}" for what, count in counts.items()), file=sys.stderr)
    return 0


def _read_model(folder: Path) -> Predictor:
    """Return a folder's model, or raise if model.json does not have the hash that its manifest lists."""
    file = folder / "model.json"
    model = read_predictor(folder)
    root = run_folder(folder)
    name = (folder.resolve() / file.name).relative_to(root.resolve()).as_posix()
    if listed_files(root / MANIFEST).get(name) != sha256(file.read_bytes()):
        raise OutputError(f"{file} has been changed since it was written. Restore it, or run the spec again.")
    return model


def _check_scale(folder: Path, model: Predictor, spec: Spec, new: Path) -> None:
    """Refuse to predict if an earlier release read the model's data on another scale than the new rows get now."""
    if (written_in := read_json(run_folder(folder) / MANIFEST, [])["format"]) == FORMAT:
        return
    names = raw_columns(
        spec, [each.name for each in model.columns if each.type == "numeric" or each.name in spec.derive]
    )
    numeric = [name for name in names if options(spec, name).type != "date" and not options(spec, name).format]
    with open_engine() as engine:
        now = first_look(new, spec.data, numeric, engine)
    stored = read_results(folder)
    for correction in corrections_since(written_in, stored["reading"] | {"columns": stored["columns"]}, now):
        if correction.rescales:
            raise OutputError(
                f"An earlier release fitted the model in {folder}, and {new.name} may now be read on another scale. "
                f"{correction.rule} Run {folder / 'spec.yaml'} again into a new folder, and predict from that."
            )


def _write(out: Path, pieces: Iterator[bytes], new: Path) -> None:
    """Write the predictions to a file atomically. An existing file is replaced only if it holds earlier predictions."""
    if out.suffix.lower() in (".xlsx", ".xls", ".parquet", ".gz"):
        raise OutputError(f"Predictions are written as CSV. Give --out a name such as {out.with_suffix('.csv')}.")
    if out.exists() and not out.is_file():  # such as /dev/stdout
        with out.open("wb") as stream:
            return stream.writelines(pieces)
    if out.is_file() and out.stat().st_size:
        with out.open("rb") as stream:
            if out.resolve() == new.resolve() or stream.readline(1000) not in _HEADERS.values():
                raise OutputError(f"{out} exists, and is not an earlier file of predictions. Give --out another name.")
    out.parent.mkdir(parents=True, exist_ok=True)
    unfinished = out.with_name(f".{out.name}.unfinished")
    try:
        with unfinished.open("wb") as stream:
            stream.writelines(pieces)
        unfinished.replace(out)
    finally:
        unfinished.unlink(missing_ok=True)
    return None
