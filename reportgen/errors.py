"""The errors that a user has to fix. Every message names the cause and the way out."""


class ReportgenError(Exception):
    """The root error: the command prints its message and exits 2."""


class SpecError(ReportgenError):
    """The spec is wrong, or does not fit its data."""

    problems: tuple[tuple[tuple[str | int, ...], str], ...] = ()  # each faulty key, with its message but no location


class DataError(ReportgenError):
    """The data cannot be read, or can be read in more than one way."""


class TooFewRowsError(DataError):
    """Too few rows are left to analyse. Under `for_each`, that group gets no report, and the run still succeeds."""


class ModelError(ReportgenError):
    """The data were read, but cannot support the analysis that the spec asks for."""


class OutputError(ReportgenError):
    """The report cannot be rendered, written or read back."""


class MissingToolError(OutputError):
    """One format needs a program or library that this machine lacks. The others can still be written."""

    def __init__(self, message: str, format: str = "") -> None:
        super().__init__(message)
        self.format = format
