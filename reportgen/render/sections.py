"""The standard sections that follow page one, in order, and the views that their templates use."""

from collections.abc import Callable
from dataclasses import dataclass

from reportgen.render.views.arms import ArmsView
from reportgen.render.views.assumptions import AssumptionsView
from reportgen.render.views.base import Record, SectionView
from reportgen.render.views.by_level import ByLevelView
from reportgen.render.views.collinearity import CollinearityView
from reportgen.render.views.comparisons import has_comparisons
from reportgen.render.views.data import DataView
from reportgen.render.views.forecast import ForecastView
from reportgen.render.views.goal_effect import EffectView
from reportgen.render.views.goal_explanation import ExplanationView
from reportgen.render.views.goal_prediction import PredictionView
from reportgen.render.views.likelihood import LikelihoodView
from reportgen.render.views.model import ModelView
from reportgen.render.views.nested_models import NestedModelsView
from reportgen.render.views.record import RecordView
from reportgen.render.views.selection import SelectionView
from reportgen.render.views.unusual import UnusualView
from reportgen.render.views.validation import ValidationView


@dataclass(frozen=True)
class ReportSection:
    """A numbered section of the report. `applies(results, spec)` says whether a report can have it."""

    name: str  # its template is NAME.html, which finds its view at `views.NAME`
    heading: str
    view: type[SectionView] = SectionView
    applies: Callable[[Record, Record], bool] = lambda results, spec: True
    in_main_part: bool = False  # and otherwise in the appendix
    has_template: bool = True  # without one, it holds what other templates send to it by `p.in_section`


SECTIONS = (
    ReportSection("data", "Data", DataView, in_main_part=True),
    ReportSection("comparisons", "Comparisons", applies=has_comparisons, in_main_part=True),
    ReportSection("estimates", "Estimates", in_main_part=True, has_template=False),
    ReportSection("preparation", "How the data were prepared", has_template=False),
    ReportSection("selection", "Selection", SelectionView),
    ReportSection("model", "Model", ModelView),
    ReportSection("assumptions", "Assumptions", AssumptionsView),
    ReportSection("unusual", "Unusual {cases}", UnusualView),
    ReportSection("collinearity", "Collinearity", CollinearityView),
    ReportSection("record", "Record", RecordView),
)

# The views of parts of sections, and of page one, which is `views.summary`.
PART_VIEWS: dict[str, type[SectionView]] = {
    "arms": ArmsView,
    "by_level": ByLevelView,
    "forecast": ForecastView,
    "likelihood": LikelihoodView,
    "nested_models": NestedModelsView,
    "validation": ValidationView,
}
SUMMARY_VIEWS: dict[str, type[SectionView]] = {
    "prediction": PredictionView,
    "explanation": ExplanationView,
    "effect": EffectView,
}
