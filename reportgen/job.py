"""Defines `Job`: the finished analyses of one report, and the files of its output folder."""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from reportgen.analyses import Neighbours, changes, naming_analysis, summarise_further, with_further_checks
from reportgen.audit.folder import replace_folder
from reportgen.audit.manifest import (
    GIT_ATTRIBUTES,
    Files,
    fingerprint,
    hashes,
    sha256,
    versions,
    with_manifests,
)
from reportgen.audit.software import REQUIREMENTS, requirements_text
from reportgen.data.dataset import Dataset
from reportgen.data.engines import open_engine
from reportgen.data.loading import load
from reportgen.data.readers import Source
from reportgen.errors import MissingToolError
from reportgen.numerics.blas import one_blas_thread
from reportgen.numerics.second_fit import SecondFit, fit_by_statsmodels
from reportgen.pipeline import AnalysisRun
from reportgen.progress import announce
from reportgen.render.assets import Assets, built_in_templates
from reportgen.render.content import Content
from reportgen.render.documents import render_documents
from reportgen.render.tables import csv_files, private_files
from reportgen.render.toolchain import toolchains
from reportgen.results.analysis import plain, to_json
from reportgen.safeguards import analyse_with_safeguards
from reportgen.sources import DataFiles, analyses_of, open_files
from reportgen.spec.models import Spec
from reportgen.spec.report import Format, Report
from reportgen.spec.resolved import resolved_patch, resolved_yaml
from reportgen.workers import begin


@dataclass
class Job:
    """A finished analysis, which can be written out."""

    spec: Spec
    assets: Assets
    outcome: AnalysisRun
    paths: dict[str, Path | None]  # the input files, by their keys in the private manifest
    second_fit: Callable[[], SecondFit | None]  # waits for the cross-check by statsmodels
    further: Mapping[str, "Job"] = field(default_factory=dict)  # the entries of `analyses`, by name
    stored_name: str | None = None  # of the data file, where `verify` is given it under another
    _drawn: dict[str, Files] = field(default_factory=dict)  # the figures, by their kind

    @classmethod
    def run(
        cls,
        spec: Spec,
        source: Source,
        scheduler: str | None = None,
        worker: Executor | None = None,
        files: DataFiles | None = None,
    ) -> "Job":
        """Run each of the spec's analyses, and start their cross-checks by statsmodels on the worker, if there is one.

        `files` are the data as an earlier run has already read them.
        """
        assets, files, neighbours = Assets.read(spec), files or open_files(spec, source), Neighbours()
        jobs = {}
        with one_blas_thread(), open_engine(scheduler) as engine:
            for name, each in analyses_of(spec).items():
                with naming_analysis(name):
                    data = load(each, files[name], engine)
                    listed, outcome = analyse_with_safeguards(each, data, files[name], engine)
                    outcome = neighbours.disclosed(outcome, data) if spec.analyses else outcome
                    second_fit = begin(worker, fit_by_statsmodels, outcome.second_fit_request)
                jobs[name] = cls(listed, assets, outcome, _input_paths(name, files[name].source, data), second_fit)
                del data  # so that its blocks are freed before the next are parsed
        primary, further = jobs[None], {name: job for name, job in jobs.items() if name is not None}
        outcome = with_further_checks(primary.outcome, {name: job.outcome for name, job in further.items()})
        paths = {key: path for job in jobs.values() for key, path in job.paths.items()}
        return replace(primary, outcome=outcome, paths=paths, further=further)

    def with_report(self, spec: Spec) -> "Job":
        """Return the same analysis under another spec's `title` and `report`, whose files are read again."""
        assets = Assets.read(spec)
        looks_alike = (assets.house, assets.templates) == (self.assets.house, self.assets.templates)
        looks_alike &= spec.report.rows_are == self.spec.report.rows_are

        def rewritten(job: Job, further: Mapping[str, Job]) -> Job:
            title = spec.title if job.spec.title == self.spec.title else job.spec.title
            own = job.spec.model_copy(update={"title": title, "report": spec.report})
            new = replace(job, spec=own, assets=assets, further=further, _drawn=job._drawn if looks_alike else {})
            new.results = job.results
            return new

        return rewritten(self, {name: rewritten(job, {}) for name, job in self.further.items()})

    @cached_property
    def results(self) -> dict[str, Any]:
        """The content of results.json. Its first use waits for the cross-check by statsmodels."""
        announce("Testing the assumptions, and cross-checking")
        with one_blas_thread():
            results = dict(plain(self.outcome.finish(self.second_fit())))
        further = {}
        for name, job in self.further.items():
            with naming_analysis(name):
                further[name] = job.results
        return results | {"analyses": summarise_further(results, further)}

    def figures(self, kind: str = "svg") -> Files:
        from reportgen.render.figures import draw_figures  # matplotlib is slow to import

        announce("Drawing the figures")
        if kind not in self._drawn:
            spec = self.outcome.spec.model_copy(update={"report": self.spec.report})
            self._drawn[kind] = draw_figures(self.outcome.draft, self.outcome.rows, spec, self.assets, kind)
        return self._drawn[kind]

    def stored_spec(self, formats: Sequence[Format]) -> Spec:
        """Return the spec to save as the output folder's spec.yaml, with all defaults and inferred settings filled in.

        Input files are named without their folders, and each entry of `analyses` has every key in which it differs.
        """
        reading = self.outcome.draft.reading
        spec = self.spec.with_keys("data", path=self.stored_name or reading.name, sha256=reading.sha256)
        spec = spec.with_keys("report", formats=list(formats), **self.assets.stored_paths())
        for section, given in spec.second_files.items():
            spec = spec.with_keys(section, path=spec.origin.resolve(str(given.path)).name)
        alone = spec.model_copy(update={"analyses": {}})
        patches = {name: resolved_patch(alone, job.stored_spec(formats)) for name, job in self.further.items()}
        return spec.model_copy(update={"analyses": patches})

    def content(self, formats: Sequence[Format]) -> Content:
        """Return all that the documents are rendered from: results, figures, the stored spec and the inputs' hashes."""
        reading, spec = self.outcome.draft.reading, self.stored_spec(formats)
        spec_text = resolved_yaml(spec)
        inputs = {
            "data": {"name": reading.name, "format": reading.format, "sha256": reading.sha256},
            **{section: {"name": each.path, "sha256": each.sha256} for section, each in spec.second_files.items()},
            "spec": sha256(spec_text.encode()),
            **self.assets.describe(sha256),
            "templates": fingerprint(hashes(built_in_templates())),
            "versions": versions(),
            "requirements": sha256(requirements_text(reading.format)),
        }
        figures = self.figures()  # before the results, so that statsmodels works meanwhile
        pictures = self.figures("png") if "docx" in formats else {}
        further = {name: _as_further(job.content(formats), spec) for name, job in self.further.items()}
        content = Content(self.results, spec, spec_text, inputs, fingerprint(inputs), self.assets, figures, pictures)
        return replace(content, analyses=further, group=spec.group)

    def files(self, content: Content, worker: Executor | None = None) -> Files:
        """Return the bytes of the output folder's files by path, except for the manifest and private/."""
        announce("Writing the report")
        files = {
            **render_documents(content, worker),
            **self._analysis_files(content),
            REQUIREMENTS: requirements_text(self.outcome.draft.reading.format),
            GIT_ATTRIBUTES: b"* -text\n",  # or git may change the line endings, and so the hashes
            **self.assets.stored_files(),
        }
        for name, job in self.further.items():
            own = job._analysis_files(content.analyses[name])
            files |= {f"{self.folder_of(name)}/{path}": text for path, text in own.items()}
        return files

    def folder_of(self, name: str) -> str:
        """Return the path of a further analysis's files within the output folder."""
        return str(self.results["analyses"][name]["folder"])

    def _analysis_files(self, content: Content) -> Files:
        return {
            "results.json": to_json(content.results),
            "model.json": to_json(plain(self.outcome.predictor)),
            "spec.yaml": content.spec_text.encode(),
            **csv_files(content.results, self.outcome.rows),
            **{f"figures/{name}.svg": figure for name, figure in content.figures.items()},
        }

    def folder_files(
        self, folder: Path, formats: Sequence[Format] | None = None, worker: Executor | None = None
    ) -> tuple[Files, list[Format], MissingToolError | None]:
        """Return all the files for this output folder, the formats among them, and the error if one lacks its tool."""
        formats = list(dict.fromkeys(formats or self.spec.report.formats))
        content = self.content(formats)
        try:
            files = self.files(content, worker)
        except MissingToolError as error:
            others: list[Format] = [each for each in formats if each != error.format]
            return *self.folder_files(folder, others or ["html"], worker)[:2], error
        private = private_files(self.outcome.rows)
        for name, job in self.further.items():
            own = private_files(job.outcome.rows).items()
            private |= {path.replace("/", f"/{self.folder_of(name)}/", 1): text for path, text in own}
        paths = relative_paths(self.paths, folder)
        return with_manifests(files, content.inputs, private, paths, toolchains(formats)), formats, None

    def write(self, folder: Path, formats: Sequence[Format] | None = None, worker: Executor | None = None) -> None:
        """Write the output folder. If a format's tool is missing, write the rest and then raise MissingToolError."""
        files, _, lacking = self.folder_files(folder, formats, worker)
        replace_folder(folder, files)
        if lacking:
            raise MissingToolError(f"{lacking} The rest of the report is in {folder}.", lacking.format)


def _as_further(content: Content, primary: Spec) -> Content:
    """Return the report content of an entry of `analyses`, with the keys in which its spec differs from `primary`.

    The text of its own spec.yaml is rewritten to name none of the report's files, such as the logo.
    """
    kept = content.spec.report.model_dump(include={"formats", "row_values", "min_group", "rows_are"})
    alone = content.spec.model_copy(update={"report": Report.model_validate(kept)})
    patch = changes(primary.model_copy(update={"analyses": {}}), content.spec)
    return replace(content, spec_text=resolved_yaml(alone), changes=patch)


def _input_paths(name: str | None, source: Source, data: Dataset) -> dict[str, Path | None]:
    """Return the paths of an analysis's data and holdout files, keyed as the private manifest stores them.

    The keys are "data_path" and "holdout_path" for the primary analysis (`name` is None), and else the files' hashes.
    """
    paths = {data.reading.sha256 if name else "data_path": source.resolve() if isinstance(source, Path) else None}
    for section, path in data.second_files.items():
        paths[str(data.spec.second_files[section].sha256) if name else f"{section}_path"] = path.resolve()
    return paths


def relative_paths(paths: Mapping[str, Path | None], folder: Path) -> dict[str, str | None]:
    """Return the input files' paths relative to an output folder, with None for one on another drive."""
    start = folder.resolve()
    return {
        key: Path(os.path.relpath(path, start)).as_posix() if path and path.drive == start.drive else None
        for key, path in paths.items()
    }
