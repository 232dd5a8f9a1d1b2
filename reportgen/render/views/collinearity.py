"""The view of the section on collinearity."""

from collections.abc import Sequence

from reportgen.render.numbers import digits, fixed
from reportgen.render.views.base import Macro, Record, SectionView, TableRows
from reportgen.results.thresholds import NEARLY_THE_SAME

_TERMS_DESCRIBED = 4


class CollinearityView(SectionView):
    most_pairs = 10

    @property
    def uncentred(self) -> list[Record]:
        """The terms whose high VIF centring would cure."""
        return [term for term in self.r["collinearity"]["terms"] if term["centre"]]

    @property
    def structural(self) -> list[Record]:
        """The terms whose high VIF comes only from their own powers and products, and that centring would not cure."""
        return [term for term in self.r["collinearity"]["terms"] if term["structural"] and not term["centre"]]

    @property
    def collinear(self) -> list[Record]:
        """The terms whose high VIF comes from other predictors."""
        return [term for term in self.r["collinearity"]["terms"] if not (term["centre"] or term["structural"])]

    @property
    def columns_to_centre(self) -> list[str]:
        return list(dict.fromkeys(name for term in self.uncentred for name in term["centre"]))

    @property
    def described(self) -> list[Record]:
        """The collinear terms that get a sentence. Two that are each other's closest partner share one."""
        by_pair: dict[frozenset[str], Record] = {}
        for term in self.collinear[:_TERMS_DESCRIBED]:
            by_pair.setdefault(frozenset((term["term"], term["partner"])), term)
        return list(by_pair.values())

    def are_twin_columns(self, term: Record) -> bool:
        """Return whether a term and its partner are single columns that are almost perfectly correlated."""
        single = all(self.r["layout"]["coefficients"].get(term[key]) for key in ("term", "partner"))
        return single and abs(term["correlation"]) > NEARLY_THE_SAME

    def are_a_pair(self, names: Sequence[str]) -> bool:
        """Return whether these are just two terms, the second being almost perfectly correlated with the first."""
        first = next(term for term in self.r["collinearity"]["terms"] if term["term"] == names[0])
        return list(names[1:]) == [first["partner"]] and abs(first["correlation"]) > NEARLY_THE_SAME

    def vif_rows(self, label: Macro, measures: Record) -> TableRows:
        """Return a table row for each term: its VIFs, and the fit statistics of the model refitted without it.

        `measures` maps each statistic's key to its number of decimals.
        """
        vifs, full = self.final["vif"], self.r["models"]["full"]
        differs = full and full["terms"] != self.final["terms"]
        refits = {term["term"]: term for term in self.r["collinearity"]["terms"]}
        rows = []
        for term in self.names.focus_first(sorted(vifs, key=lambda name: -vifs[name])):
            refit = refits.get(term)
            companions = [name for name in refit["dropped"] if name != term] if refit else []
            in_full = digits(full["vif"].get(term)) if differs else ""
            without = [fixed(refit[key], decimals) if refit else "" for key, decimals in measures.items()]
            rows.append([label(term, companions), digits(vifs[term]), in_full, *without])
        return rows

    def pair_rows(self) -> TableRows:
        """Return a table row for each highly correlated pair, or none if the text already names the only pair."""
        found = self.r["collinearity"]
        if found["pair_count"] <= 1 and self.collinear:
            return []
        return [
            [self.names.term(pair["first"]), self.names.term(pair["second"]), fixed(pair["correlation"], 3)]
            for pair in found["pairs"][: self.most_pairs]
        ]

    def aliased_rows(self, equals: Macro) -> TableRows:
        """Return a table row for each aliased column, with the combination of other columns that it equals."""
        relations = (self.r["models"]["full"] or self.final)["relations"]
        return [[self.names.term(name), equals(relations[name])] for name in self.names.focus_first(relations)]
