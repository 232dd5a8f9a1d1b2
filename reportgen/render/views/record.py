"""The view of the record, the section that says what the report was made from."""

from reportgen.render.views.base import Macro, Record, SectionView, TableRows


class RecordView(SectionView):
    @property
    def agreeing_digits(self) -> int:
        """The number of digits, up to nine, to which the cross-check matched the coefficients, errors and sigma."""
        again = self.r["assumptions"]["recomputation"]
        difference = max(again[key] or 0 for key in ("coefficients", "std_errors", "sigma"))
        return sum(difference < 10.0**-count for count in range(1, 10))

    def hash_rows(self, inputs: Record, run_id: str, show: Macro) -> TableRows:
        """Return table rows with the run's id and the hash of each input file."""
        labels = self.words["inputs"]
        hashes = [
            (labels["run"], run_id),
            (labels["data"].replace("{}", inputs["data"]["name"]), inputs["data"]["sha256"]),
        ]
        hashes += [(labels[key], inputs[key]) for key in ("spec", "templates", "notes", "logo") if inputs[key]]
        own = ({"body.md": inputs["body"]} if inputs["body"] else {}) | inputs["own_files"] | inputs["own_templates"]
        return [[label, show(value)] for label, value in [*hashes, *own.items()]]
