"""A report's names for its methods and measures. Each name that is used gets explained."""

import re
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

import pandas as pd

from credal_exp.credal.rules import BAYES_RULES
from credal_exp.credal.utilities import rewards
from credal_exp.report import terms
from credal_exp.report.rendering import style
from credal_exp.report.terms import Term
from credal_exp.run.stored import Run
from credal_exp.wording import and_list, count_of

PREDICTOR = re.compile(r"(?P<base>.+?)(?P<oob>-oob)?(@(?P<coverage>0\.\d+))?")
CREDAL = re.compile(rf"(?P<distance>.+)-(?P<rule>{'|'.join(terms.RULES)})(-(?P<kind>.+))?")
MEASURE, METHOD, IDEA = range(3)
HEADINGS = {"dataset": "Data set", "noise": "Label noise", "versus_run": "Versus run"}

IDEAS_BEHIND = {
    "ndc": ["member"],
    "ch0": ["member"],
    "credal": ["member", "representative", "credal set"],
}


class Explanation(NamedTuple):
    """A line of the glossary. `key` is the name in the CSV files, if that is another."""

    label: str
    key: str
    meaning: str


class Glossary:
    """Gives the label and the colour of each name, and remembers which have yet to be explained.
    The methods `without_costs` did not see the run's costs. A run on a user's own labels, to which
    it added no noise, does not speak of noise: nobody knows that they are clean."""

    def __init__(self, without_costs: Collection[str] = (), speaks_of_noise: bool = True) -> None:
        self.without_costs, self.speaks_of_noise = without_costs, speaks_of_noise
        self._colours: dict[str, str] = {}
        self._waiting: dict[str, tuple[int, Explanation]] = {}
        self._explained: set[str] = set()

    def unexplained(self) -> list[Explanation]:
        """Return the entries first used since the last call: measures, methods, and then ideas."""
        new = [entry for _, entry in sorted(self._waiting.values(), key=lambda pair: pair[0])]
        self._explained |= set(self._waiting)
        self._waiting = {}
        return new

    def explain(self, *ideas: str) -> None:
        """Add some of `terms.IDEAS`."""
        for idea in ideas:
            self._used(idea, terms.IDEAS[idea], IDEA)

    def colour(self, method: str) -> str:
        """Return a method's own colour."""
        return self._colours.setdefault(method, style.free_colour(method, self._colours.values()))

    def predictor(self, name: str) -> str:
        """Return "KL-Ead" for `kl-ead`, or "Calibrated at 90%" for `calibrated@0.9`."""
        parts: Any = PREDICTOR.fullmatch(name)
        label = self._plain_predictor(parts["base"])
        if parts["oob"]:
            meaning = f"{label}, tuned on each member's out-of-bag rows and not on inner folds."
            return self._used(name, Term(f"{label} (out of bag)", meaning))
        if parts["coverage"]:
            share = f"{100 * float(parts['coverage']):g}%"
            meaning = f"Conformal sets of {label}, made to hold the true class in {share} of rows."
            return self._used(name, Term(f"{label} at {share}", meaning))
        return label

    def score(self, name: str) -> str:
        """Return the label of a certainty score."""
        self.explain("member", "representative")
        return self._used(name, terms.SCORES.get(name, Term(name, terms.OWN_METHOD)))

    def distance(self, name: str) -> str:
        """Return the label of a distance."""
        self.explain("member", "representative")
        label, spelled = _distance(name)
        return self._used(name, Term(label, f"The representative is found under {spelled}."))

    def ensemble(self, name: str) -> str:
        """Return the label of an ensemble."""
        label = terms.ENSEMBLES[name].label if name in terms.ENSEMBLES else name
        return self._used(name, Term(label, f"The members come from {ensemble_in_words(name)}."))

    def noise(self, rate: float) -> str:
        """Return a noise rate in words."""
        if not rate:
            return "clean labels"
        self.explain("label noise")
        return f"{100 * rate:g}% label noise"

    def setting(self, noise: float, distance: str | None = None) -> str:
        """Return ", with" a noise rate and any distance, or nothing if there is nothing to say."""
        parts = [self.noise(noise)] if self.speaks_of_noise else []
        if distance:
            parts.append(f"the distance {self.distance(distance)}")
        return f", with {and_list(parts)}" if parts else ""

    def measure(self, name: str) -> str:
        """Return the label of a measure. One that is not built in is a user's utility."""
        return self._used(name, _measure(name), MEASURE)

    def in_sentence(self, name: str) -> str:
        """Return a measure's label for the middle of a sentence."""
        label = self.measure(name)
        is_word = name in terms.MEASURES and label[1:].islower()
        return label.lower() if is_word else label

    def with_unit(self, name: str) -> str:
        """Return a measure's label for a column or an axis."""
        return self.measure(name) + (" (%)" if _measure(name).in_per_cent else "")

    def method(self, column: str) -> Callable[[str], str]:
        """Return what labels the names in a column, such as `predictor`."""
        return {
            "predictor": self.predictor,
            "score": self.score,
            "distance": self.distance,
            "ensemble": self.ensemble,
        }.get(column, str)

    def cells(self, table: pd.DataFrame, measures: Iterable[str] = ()) -> pd.DataFrame:
        """Return a table as text, with labels for names, and with headings.

        The columns `measures` are spelled as such, and the others are names or counts.
        """
        measures, columns = set(measures), {}
        for name, column in table.items():
            if name in measures:
                columns[self.with_unit(name)] = column.map(lambda v, name=name: spelled(name, v))
            elif name == "noise" and self.speaks_of_noise:
                columns[HEADINGS[name]] = column.map(self._noise_cell)
            elif name != "noise":
                heading = HEADINGS.get(name, name.replace("_", " ").capitalize())
                columns[heading] = column.map(self.method(name), na_action="ignore").fillna("")
        return pd.DataFrame(columns).reset_index(drop=True)

    def _noise_cell(self, rate: float) -> str:
        self.explain("label noise")
        return f"{100 * rate:g}%"

    def _plain_predictor(self, name: str) -> str:
        if name in terms.PREDICTORS:
            self.explain(*IDEAS_BEHIND.get(name, ()))
            return self._used(name, terms.PREDICTORS[name])
        if not (parts := CREDAL.fullmatch(name)):
            return self._used(name, Term(name, terms.OWN_METHOD))
        idea = "Bayes set" if parts["rule"] in BAYES_RULES else "credal set"
        self.explain("member", "representative", idea)
        (distance, spelled), rule = _distance(parts["distance"]), terms.RULES[parts["rule"]]
        label, meaning = f"{distance}-{rule.label}", f"{rule.meaning}, under {spelled}."
        if kind := parts["kind"]:
            label, meaning = f"{label} ({kind})", f"{meaning} {terms.SETS.get(kind, terms.OWN_SET)}"
        return self._used(name, Term(label, meaning))

    def _used(self, key: str, term: Term, kind: int = METHOD) -> str:
        if term.label not in self._explained:
            self._waiting.pop(term.label, None)  # the last use, in the table, sets the order
            entry = Explanation(term.label, "" if key == term.label else key, term.meaning)
            self._waiting[term.label] = kind, entry
        return term.label


def begun_with(setting: str, clause: str) -> str:
    """Return a clause behind any `Glossary.setting`."""
    return f"{setting.removeprefix(', ')}, {clause}" if setting else clause


def sentence(clause: str) -> str:
    """Return a clause as a sentence."""
    return f"{clause[0].upper()}{clause[1:]}."


def scale_of(measure: str) -> int:
    """Return what a measure's values are multiplied by before they are shown."""
    return 100 if _measure(measure).in_per_cent else 1


def spelled(measure: str, value: float) -> str:
    """Return a value for a table: a share in per cent, as the paper has it."""
    if pd.isna(value):
        return ""
    if scale_of(measure) == 100 or measure.endswith(("_size", "_rank")):
        return f"{scale_of(measure) * value:z.2f}"
    if measure in terms.SCORES:
        return f"{value:.3f}"
    return f"{value:z.3g}" if abs(value) < 1000 else f"{value:,.0f}"


def in_prose(measure: str, value: float) -> str:
    """Return a value for a sentence."""
    return spelled(measure, value) + ("%" if scale_of(measure) == 100 else "")


def ensemble_in_words(name: str) -> str:
    """Return "a random forest" for `forest`."""
    return terms.ENSEMBLES[name].meaning if name in terms.ENSEMBLES else f"your ensemble {name}"


def _distance(name: str) -> tuple[str, str]:
    if name in terms.DISTANCES:
        return terms.DISTANCES[name][:2]
    if re.fullmatch(r"l[\d.]+", name):
        return name.upper(), f"Minkowski's distance of order {name[1:]}"
    return name, "your own distance"


def _measure(name: str) -> Term:
    if known := terms.MEASURES.get(name) or terms.SCORES.get(name):
        return known
    if re.fullmatch(r"f\d+(\.\d+)?", name):
        meaning = terms.UTILITY.format(f"{100 * rewards(name, 2)[2]:.0f}")
        return Term(name.upper(), meaning, in_per_cent=True)
    return Term(name, "The mean of your own utility of the sets.", in_per_cent=True)


def data_name(data: dict[str, Any]) -> str:
    """Return the name of one of a run's data sets. A user's could be any word, so it is quoted."""
    return f"“{data['name']}”" if data["source"] in ("file", "saved model") else data["name"]


def data_of(run: Run) -> str:
    """Return the names of a few data sets, or else their number."""
    names = list(dict.fromkeys(map(data_name, run.record["datasets"])))
    return and_list(names) if 0 < len(names) <= 3 else count_of(len(names), "data set")


def splits_of(run: Run) -> str:
    """Return how the rows to score on were held out."""
    repeats = run.config["task"].get("repeats", 1)
    how = "against a test file" if run.config.get("test") else "by cross-validation"
    return f"{how}, repeated {repeats} times" if repeats > 1 else how


def ensemble_of(run: Run) -> str:
    """Return the kind of the ensemble."""
    return ensemble_in_words(run.config["ensemble"]["name"])
