"""The record of what the report was made from."""

from reportgen.render.views.base import Macro, Record, SectionView, TableRows


class RecordView(SectionView):
    @property
    def agrees_to_nine_digits(self) -> bool:
        again = self.r["assumptions"]["recomputation"]
        return all((again[key] or 0) < 1e-9 for key in ("coefficients", "std_errors", "sigma"))

    def hash_rows(self, inputs: Record, run_id: str, show: Macro) -> TableRows:
        labels = self.words["inputs"]
        hashes = [
            (labels["run"], run_id),
            (labels["data"].replace("{}", inputs["data"]["name"]), inputs["data"]["sha256"]),
        ]
        hashes += [(labels[key], inputs[key]) for key in ("spec", "templates", "notes", "logo") if inputs[key]]
        return [[label, show(value)] for label, value in [*hashes, *inputs["own_templates"].items()]]
