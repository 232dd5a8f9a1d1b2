"""The report's numbered sections, in order. The contents, the headings and every link take their numbers from here."""

from collections.abc import Callable
from dataclasses import dataclass

from reportgen.render.views.assumptions import AssumptionsView
from reportgen.render.views.base import Record, SectionView
from reportgen.render.views.collinearity import CollinearityView
from reportgen.render.views.comparisons import ComparisonsView, has_comparisons
from reportgen.render.views.data import DataView
from reportgen.render.views.model import ModelView
from reportgen.render.views.record import RecordView
from reportgen.render.views.selection import SelectionView
from reportgen.render.views.unusual import UnusualView


@dataclass(frozen=True)
class ReportSection:
    name: str  # its template is NAME.html, which finds its view at `views.NAME`
    heading: str
    view: type[SectionView] = SectionView
    applies: Callable[[Record, Record], bool] = lambda results, spec: True


SECTIONS = (
    ReportSection("data", "Data", DataView),
    ReportSection("comparisons", "Comparisons", ComparisonsView, has_comparisons),
    ReportSection("selection", "Selection", SelectionView),
    ReportSection("model", "Model", ModelView),
    ReportSection("assumptions", "Assumptions", AssumptionsView),
    ReportSection("unusual", "Unusual rows", UnusualView),
    ReportSection("collinearity", "Collinearity", CollinearityView),
    ReportSection("record", "Record", RecordView),
)
