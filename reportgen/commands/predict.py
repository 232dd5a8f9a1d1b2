"""`reportgen predict`."""

import sys
from collections.abc import Iterator
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from reportgen.audit.manifest import MANIFEST, listed_files, read_json, sha256
from reportgen.data.new_rows import read_new
from reportgen.errors import OutputError
from reportgen.linear.prediction import Predictions, predict
from reportgen.render.csv_text import csv_columns, csv_rows
from reportgen.results.predictor import Predictor
from reportgen.spec.loading import load_spec


def main(folder: Path, new: Path, out: Path | None) -> int:
    model, spec = _read_model(folder), load_spec(folder / "spec.yaml")
    counts = {"rows": 0, "without a prediction": 0, "flagged as extrapolation": 0}

    def pieces() -> Iterator[bytes]:
        header = csv_rows([Predictions.columns()])
        for rows in read_new(new, model.columns, spec):  # a bad file fails here, before anything is written
            found = predict(model, rows)
            unpredicted = int((found.prediction != found.prediction).sum())
            for key, count in zip(counts, (len(found.id), unpredicted, int(found.extrapolation.sum())), strict=True):
                counts[key] += count
            yield header + csv_columns(vars(found).values())
            header = b""
        yield header

    if out is None:
        sys.stdout.flush()
        sys.stdout.buffer.writelines(pieces())
    else:
        _write(out, pieces(), new)
    print(", ".join(f"{count:,} {what}" for what, count in counts.items()), file=sys.stderr)
    return 0


def _read_model(folder: Path) -> Predictor:
    file = folder / "model.json"
    content = read_json(file, [])
    if listed_files(folder / MANIFEST).get(file.name) != sha256(file.read_bytes()):
        raise OutputError(f"{file} has been changed since it was written. Restore it, or run the spec again.")
    try:
        return TypeAdapter(Predictor).validate_python(content)
    except ValidationError:
        raise OutputError(f"{file} is damaged. Restore it, or run the spec again.") from None


def _write(out: Path, pieces: Iterator[bytes], new: Path) -> None:
    """Only earlier predictions are replaced, and only by whole ones."""
    if out.exists() and not out.is_file():  # such as /dev/stdout
        with out.open("wb") as stream:
            return stream.writelines(pieces)
    if out.is_file() and out.stat().st_size:
        with out.open("rb") as stream:
            if out.resolve() == new.resolve() or stream.readline(1000) != csv_rows([Predictions.columns()]):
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
