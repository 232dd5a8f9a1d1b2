"""The view of the record, the section that says what the report was made from."""

from reportgen.render.views.base import Macro, Record, SectionView, TableRows


class RecordView(SectionView):
    @property
    def agrees_to_nine_digits(self) -> bool:
        """Whether the independent recomputation matched the coefficients, standard errors and sigma to 1e-9."""
        again = self.r["assumptions"]["recomputation"]
        return all((again[key] or 0) < 1e-9 for key in ("coefficients", "std_errors", "sigma"))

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
