"""Splits a spec with `for_each` into its groups, analyses each, and makes their index."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from reportgen.analyses import answer_of
from reportgen.audit.manifest import GIT_ATTRIBUTES, Files, fingerprint, hashes, sha256, versions
from reportgen.audit.slugs import slugs
from reportgen.data.engines import open_engine
from reportgen.data.population import MISSING_VALUE
from reportgen.data.readers import Source
from reportgen.data.readers.hashing import content_hash
from reportgen.data.second_files import find_second_files
from reportgen.errors import OutputError, ReportgenError, SpecError, TooFewRowsError
from reportgen.job import Job
from reportgen.render.assets import Assets, built_in_templates
from reportgen.render.index import IndexRow, answer_sentences, index_files
from reportgen.sources import analyses_of, open_files
from reportgen.spec.binding import bind
from reportgen.spec.models import Spec
from reportgen.spec.patches import lookup, merged
from reportgen.spec.report import Format
from reportgen.spec.resolved import written_yaml

MAX_GROUPS = 500
# In a smaller group, a constant response or focus is a matter of chance, and so any failure counts as too few rows.
_ROWS_TO_FAIL = 10
# The keys at which the stages refuse a model that is too large for its rows, or a holdout that has none.
_REFUSED_FOR_SIZE = (("strategy",), ("data", "singletons"), ("holdout",))


class Groups:
    """The groups of a spec with `for_each`. They share one reading of the data, and each is analysed on request."""

    def __init__(self, spec: Spec, source: Source, scheduler: str | None = None) -> None:
        self.spec, self.source, self.scheduler = spec, source, scheduler
        self.assets, self.files = Assets.read(spec), open_files(spec, source)
        file = self.files[None]
        with open_engine(scheduler) as engine, file.reading(spec):
            table = file.table(spec, engine)
            self._bound, _ = bind(spec, list(table.header.values()), table.other_rows)
            self.column = str(self._bound.for_each)
            self.sizes = file.labels(self._bound, self.column, engine).counts(file.population(self._bound, engine))
        if not 0 < len(self.sizes) <= MAX_GROUPS:
            problem = f"'{self.column}' has {len(self.sizes):,} values, and there may be 1 to {MAX_GROUPS} groups."
            way_out = "Put them in bands under `derive`, choose some with `data.only`, or name another column."
            raise spec.origin.error(("for_each",), f"{problem} {way_out}")
        self.format = table.layout.format
        self.slugs = slugs(self.sizes)
        for name, each in analyses_of(spec).items():  # so that a misspelt column stops the run, and not each group
            with open_engine(scheduler) as engine, self.files[name].reading(each):
                bind(each, list(self.files[name].table(each, engine).header.values()))

    def __reduce__(self) -> tuple[object, ...]:
        """Have a worker that is spawned, and not forked, read the data for itself."""
        return Groups, (self.spec, self.source, self.scheduler)

    def spec_of(self, value: str) -> Spec:
        """Return the spec of one group, which is the whole spec with `data.only` narrowed to it."""
        only = self._bound.data.only | {self.column: [value]}
        return self.spec.with_keys("data", only=only).model_copy(update={"for_each": None, "group": label(value)})

    def analyse(self, value: str) -> Job | IndexRow:
        """Return a group's finished analysis or, if it has none, the index's row that says why."""
        try:
            job = Job.run(self.spec_of(value), self.source, self.scheduler, files=self.files)
            job.results  # noqa: B018 (the cross-check can fail too)
        except ReportgenError as error:
            return self.too_few_rows(value, error) or self.failed(value, error)
        return job

    def too_few_rows(self, value: str, error: ReportgenError) -> IndexRow | None:
        """Return the index's row for a group whose error only means that it has too few rows, or else None."""
        keys = [key for key, _ in error.problems] if isinstance(error, SpecError) else []
        is_small = isinstance(error, TooFewRowsError) or self.sizes[value] < _ROWS_TO_FAIL
        if is_small or any(key in _REFUSED_FOR_SIZE for key in keys):
            return IndexRow(value, label(value), reason="Too few rows for this analysis.")
        return None

    def failed(self, value: str, error: ReportgenError) -> IndexRow:
        """Return the index's row for a group that fails the run."""
        problems = error.problems if isinstance(error, SpecError) else ()
        # The index is handed over, so it has no path of the author's, and no line that the stored spec would not match.
        cause = " ".join(f"{'.'.join(map(str, key))}: {text}" for key, text in problems) or str(error)
        reason = "Its report could not be written." if isinstance(error, OutputError) else f"It failed. {cause}"
        return IndexRow(value, label(value), reason=reason, error=str(error))

    def row_of(self, value: str, job: Job, results: Mapping[str, Any], formats: Sequence[Format]) -> IndexRow:
        """Return the index's row for a group that has a report in these formats."""
        sentences = answer_sentences(results, job.spec, self.assets)
        warnings = sum(finding["severity"] != "note" for finding in results["findings"])
        return IndexRow(value, label(value), self.slugs[value], tuple(formats), answer_of(results), sentences, warnings)

    def index(self, rows: Sequence[IndexRow], formats: Sequence[Format]) -> tuple[Files, dict[str, Any]]:
        """Return the top-level files of a `for_each` output folder, and the `inputs` record for its manifest.

        The files are the index page and table, spec.yaml and the user's assets. The manifests are not among them.
        """
        paths = {name: self._stored_paths(name, each) for name, each in analyses_of(self.spec).items()}
        own = paths.pop(None)
        spec = self.spec
        for section, keys in own.items():
            spec = spec.with_keys(section, **keys)
        patches = {
            name: merged(
                patch,
                {key: keys for key, keys in paths[name].items() if lookup(patch, key, "path")},
                ("analyses", name),
            )
            for name, patch in spec.analyses.items()
        }
        spec = spec.with_keys("report", formats=list(formats), **self.assets.stored_paths())
        spec_text = written_yaml(spec.model_copy(update={"analyses": patches} if patches else {})).encode()
        inputs = {
            "data": {"name": own["data"]["path"], "format": self.format, "sha256": own["data"]["sha256"]},
            "spec": sha256(spec_text),
            "templates": fingerprint(hashes(built_in_templates())),
            "versions": versions(),
        }
        files = {"spec.yaml": spec_text, GIT_ATTRIBUTES: b"* -text\n", **self.assets.stored_files()}
        return {**files, **index_files(rows, self.column, spec, self.assets)}, inputs

    def _stored_paths(self, name: str | None, spec: Spec) -> dict[str, dict[str, str]]:
        """Return the bare name and the hash of an analysis's input files, by section of the spec."""
        file = self.files[name]
        with open_engine(self.scheduler) as engine:
            file_name = file.table(spec, engine).name
            stored = {"data": {"path": file_name, "sha256": file.sha256}}
        for section, path in find_second_files(spec, file.source).items():
            stored[section] = {"path": path.name, "sha256": content_hash(path)}
        return stored

    def paths(self) -> dict[str, Path | None]:
        """Return the input files, by their keys in the private manifest."""
        paths = {"data_path": self.source.resolve() if isinstance(self.source, Path) else None}
        for name, spec in analyses_of(self.spec).items():
            file = self.files[name]
            if file is not self.files[None] and isinstance(file.source, Path):
                paths[file.sha256] = file.source.resolve()
            paths |= {content_hash(path): path.resolve() for path in find_second_files(spec, file.source).values()}
        return paths


def label(value: str) -> str:
    return "(missing)" if value == MISSING_VALUE else value
