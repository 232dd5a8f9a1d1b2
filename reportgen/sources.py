"""Opens a spec, and finds the data files that it and its further analyses name."""

from pathlib import Path

from reportgen.audit.manifest import noted_path
from reportgen.audit.migrations import with_release_defaults
from reportgen.data.file import DataFile
from reportgen.data.readers import Source, open_table
from reportgen.spec.loading import SpecSource, further_specs, load_spec
from reportgen.spec.models import Spec

DataFiles = dict[str | None, DataFile]  # by the name of the analysis, with None for the primary one


def open_spec(given: SpecSource, data: Source | None) -> tuple[Spec, Source]:
    """Return the validated spec and its data source, which is `data` if given, or else the file that the spec names."""

    def find(spec: Spec) -> Source:
        return find_data(spec) if data is None else data

    spec = load_spec(
        given,
        header_of=lambda spec: list(open_table(find(spec), spec.data).header.values()),
        data_given=data is not None,
    )
    return with_noted_files(with_release_defaults(spec)), find(spec)


def analyses_of(spec: Spec) -> dict[str | None, Spec]:
    """Return the spec of each analysis by name, with None for the primary one, which comes first."""
    return {None: spec, **{name: with_noted_files(each) for name, each in further_specs(spec).items()}}


def open_files(spec: Spec, source: Source) -> DataFiles:
    """Return the data of each analysis. Those that name the same file share one `DataFile`, so it is read once."""
    specs, paths = analyses_of(spec), dict[str | None, Path | None]()
    for name, each in specs.items():
        is_same = (each.data.path, each.data.sha256) == (spec.data.path, spec.data.sha256)
        paths[name] = None if is_same else find_data(each, source if isinstance(source, Path) else None)
    files = {
        path: DataFile(source if path is None else path, [specs[name] for name in specs if paths[name] == path])
        for path in paths.values()
    }
    return {name: files[path] for name, path in paths.items()}


def with_noted_files(spec: Spec) -> Spec:
    """Return the spec with the paths of its holdout and forecast files restored, if it belongs to an output folder.

    Such a spec has only their bare names, and the folder's private manifest has the paths.
    """
    for section, given in spec.second_files.items():
        if given.sha256 and spec.origin.file:
            path = noted_path(spec.origin.folder, given.sha256) or noted_path(spec.origin.folder, f"{section}_path")
            if path and path.exists() and path.name == given.path:
                spec = spec.with_keys(section, path=str(path))
    return spec


def find_data(spec: Spec, beside: Path | None = None) -> Path:
    """Return the path of the spec's data file, or raise a SpecError if it cannot be found.

    An output folder's spec has only the file's bare name. Its private manifest has the path, and a further analysis's
    file may also lie `beside` the primary one's.
    """
    if spec.data.path is None:
        raise spec.origin.error(("data", "path"), "this key is required. Add `path:` with the data file.")
    path, folder = spec.origin.resolve(spec.data.path), spec.origin.folder
    candidates: list[Path | None] = [path]
    if spec.origin.file and spec.data.sha256:
        last = beside.with_name(path.name) if beside else noted_path(folder, "data_path")
        candidates = [noted_path(folder, spec.data.sha256), path, last]
    if found := next((each for each in candidates if each and each.exists()), None):
        return found
    raise spec.origin.error(
        ("data", "path"), f"there is no file {path}. The path is relative to the spec; correct it, or give --data FILE."
    )
