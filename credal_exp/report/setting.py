"""What was run, in words for a report's first sentence."""

from typing import Any

from credal_exp.report.glossary import ensemble_in_words
from credal_exp.run.stored import Run
from credal_exp.wording import and_list, count_of


def name_of(data: dict[str, Any]) -> str:
    """Return the name of one of a run's data sets. A user's could be any word, so it is quoted."""
    return f"“{data['name']}”" if data["source"] in ("file", "saved model") else data["name"]


def data_of(run: Run) -> str:
    """Return the names of a few data sets, or else their number."""
    names = list(dict.fromkeys(map(name_of, run.record["datasets"])))
    return and_list(names) if 0 < len(names) <= 3 else count_of(len(names), "data set")


def splits_of(run: Run) -> str:
    """Return how the rows to score on were held out."""
    repeats = run.config["task"].get("repeats", 1)
    how = "against a test file" if run.config.get("test") else "by cross-validation"
    return f"{how}, repeated {repeats} times" if repeats > 1 else how


def ensemble_of(run: Run) -> str:
    """Return the kind of the ensemble."""
    return ensemble_in_words(run.config["ensemble"]["name"])
