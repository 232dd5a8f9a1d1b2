"""Runs one spec, from reading its file to writing its output folder."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from reportgen.audit.folder import replace_folder
from reportgen.audit.manifest import (
    GIT_ATTRIBUTES,
    Files,
    fingerprint,
    hashes,
    noted_path,
    sha256,
    versions,
    with_manifests,
)
from reportgen.audit.migrations import with_its_defaults
from reportgen.audit.software import REQUIREMENTS, requirements_text
from reportgen.data.engines import open_engine
from reportgen.data.loading import load
from reportgen.data.readers import Source, open_table
from reportgen.errors import MissingToolError
from reportgen.numerics.blas import one_blas_thread
from reportgen.numerics.second_fit import SecondFit, fit_by_statsmodels
from reportgen.pipeline import Outcome, analyse
from reportgen.progress import announce
from reportgen.render.assets import Assets, built_in_templates
from reportgen.render.content import Content
from reportgen.render.documents import render_documents
from reportgen.render.tables import csv_files, private_files
from reportgen.render.toolchain import toolchains
from reportgen.results.analysis import plain, to_json
from reportgen.spec.loading import SpecSource, load_spec
from reportgen.spec.models import Spec
from reportgen.spec.report import Format
from reportgen.spec.resolved import resolved_yaml
from reportgen.workers import begin


def open_spec(given: SpecSource, data: Source | None) -> tuple[Spec, Source]:
    """Return the validated spec and its data source, which is `data` if given, or else the file that the spec names."""

    def find(spec: Spec) -> Source:
        return find_data(spec) if data is None else data

    spec = load_spec(
        given,
        header_of=lambda spec: list(open_table(find(spec), spec.data).header.values()),
        data_given=data is not None,
    )
    return with_noted_holdout(with_its_defaults(spec)), find(spec)


def with_noted_holdout(spec: Spec) -> Spec:
    """Return the spec with the holdout file's path restored, if the spec belongs to an output folder.

    Such a spec has only the file's bare name, and the folder's private manifest has the path.
    """
    if not (spec.holdout and spec.holdout.sha256 and spec.origin.file):
        return spec
    path = noted_path(spec.origin.folder, "holdout_path")
    if path is None or not path.exists() or path.name != spec.holdout.path:
        return spec
    return spec.with_keys("holdout", path=str(path))


def find_data(spec: Spec) -> Path:
    """Return the path of the spec's data file, or raise a SpecError if it cannot be found."""
    if spec.data.path is None:
        raise spec.origin.error(("data", "path"), "this key is required. Add `path:` with the data file.")
    path = spec.origin.resolve(spec.data.path)
    # An output folder's spec has only the file's bare name, and its private manifest has the path.
    candidates = [path, noted_path(spec.origin.folder, "data_path") if spec.origin.file and spec.data.sha256 else None]
    if found := next((each for each in candidates if each and each.exists()), None):
        return found
    raise spec.origin.error(
        ("data", "path"), f"there is no file {path}. The path is relative to the spec; correct it, or give --data FILE."
    )


@dataclass
class Job:
    """A finished analysis, which can be written out."""

    spec: Spec
    assets: Assets
    outcome: Outcome
    paths: dict[str, Path | None]  # the input files, by their keys in the private manifest
    second_fit: Callable[[], SecondFit | None]  # waits for the cross-check by statsmodels

    @classmethod
    def run(cls, spec: Spec, source: Source, scheduler: str | None = None, worker: Executor | None = None) -> "Job":
        """Load the data and analyse them, and start the cross-check by statsmodels on the worker, if there is one."""
        assets = Assets.read(spec)
        with one_blas_thread(), open_engine(scheduler) as engine:
            data = load(spec, source, engine)
            outcome = analyse(data, data.formula)
            request = outcome.second_fit_request
        paths = {"data_path": source.resolve() if isinstance(source, Path) else None}
        if data.holdout and data.holdout.path:
            paths["holdout_path"] = data.holdout.path.resolve()
        return cls(outcome.spec, assets, outcome, paths, begin(worker, fit_by_statsmodels, request))

    @cached_property
    def results(self) -> dict[str, Any]:
        """The content of results.json. Its first use waits for the cross-check by statsmodels."""
        announce("Testing the assumptions, and cross-checking")
        with one_blas_thread():
            return dict(plain(self.outcome.finish(self.second_fit())))

    def figures(self, kind: str = "svg") -> Files:
        from reportgen.render.figures import draw_figures  # matplotlib is slow to import

        announce("Drawing the figures")
        return draw_figures(self.outcome.draft, self.outcome.rows, self.spec, self.assets, kind)

    def content(self, formats: Sequence[Format]) -> Content:
        """Return all that the documents are rendered from: results, figures, the stored spec and the inputs' hashes."""
        reading = self.outcome.draft.reading
        spec = self.spec.with_keys("data", path=reading.name, sha256=reading.sha256)
        spec = spec.with_keys("report", formats=list(formats), **self.assets.stored_paths())
        held_out = {}
        if spec.holdout and spec.holdout.path:
            name = spec.origin.resolve(spec.holdout.path).name
            spec = spec.with_keys("holdout", path=name)
            held_out["holdout"] = {"name": name, "sha256": spec.holdout and spec.holdout.sha256}
        spec_text = resolved_yaml(spec)
        inputs = {
            "data": {"name": reading.name, "format": reading.format, "sha256": reading.sha256},
            **held_out,
            "spec": sha256(spec_text.encode()),
            **self.assets.describe(sha256),
            "templates": fingerprint(hashes(built_in_templates())),
            "versions": versions(),
            "requirements": sha256(requirements_text(reading.format)),
        }
        figures = self.figures()  # before the results, so that statsmodels works meanwhile
        pictures = self.figures("png") if "docx" in formats else {}
        return Content(self.results, spec, spec_text, inputs, fingerprint(inputs), self.assets, figures, pictures)

    def files(self, content: Content, worker: Executor | None = None) -> Files:
        """Return the bytes of the output folder's files by path, except for the manifest and private/."""
        announce("Writing the report")
        return {
            **render_documents(content, worker),
            "results.json": to_json(content.results),
            "model.json": to_json(plain(self.outcome.predictor)),
            "spec.yaml": content.spec_text.encode(),
            REQUIREMENTS: requirements_text(self.outcome.draft.reading.format),
            GIT_ATTRIBUTES: b"* -text\n",  # or git may change the line endings, and so the hashes
            **csv_files(content.results, self.outcome.rows),
            **{f"figures/{name}.svg": figure for name, figure in content.figures.items()},
            **self.assets.stored_files(),
        }

    def write(self, folder: Path, formats: Sequence[Format] | None = None, worker: Executor | None = None) -> None:
        """Write the output folder. If a format's tool is missing, write the rest and then raise MissingToolError."""
        formats = list(dict.fromkeys(formats or self.spec.report.formats))
        content = self.content(formats)
        try:
            files = self.files(content, worker)
        except MissingToolError as error:
            self.write(folder, [each for each in formats if each != error.format] or ["html"], worker)
            raise MissingToolError(f"{error} The rest of the report is in {folder}.", error.format) from None
        private = private_files(self.outcome.rows)
        paths = {key: _relative(path, folder) for key, path in self.paths.items()}
        replace_folder(folder, with_manifests(files, content.inputs, private, paths, toolchains(formats)))


def _relative(path: Path | None, folder: Path) -> str | None:
    if path is None or path.drive != folder.resolve().drive:
        return None
    return Path(os.path.relpath(path, folder.resolve())).as_posix()
