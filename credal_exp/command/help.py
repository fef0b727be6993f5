"""The first screen of `--help`, which imports nothing heavy."""

import re
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel has the folder inside the package, and a checkout beside it.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"

TASK_TITLES = {
    "setvalued": "score set-valued predictors: Table 1, Figs. 7 and F1 (the default)",
    "predict": "predict new rows, by a model that is learned now or was saved",
    "train": "learn from a table, and save the model",
    "decide": "make sets from the members of any ensemble, given as a file",
    "reject": "the reject option: Figs. 5 and 6",
    "sampling": "active learning by uncertainty sampling: Figs. 3 and 4",
    "alpha": "u65, determinacy and set size against alpha",
    "bounds": "how often credal sets hold the true probabilities, in simulated worlds",
    "simplex": "one row's members on the simplex: Figs. 1 and 2",
    "deep": "neural ensembles on images",
    "ood": "detect unfamiliar rows: a held-out class, or other images",
    "safety": "choose among a language model's answers under a risk budget",
    "compare": "one summary and one report on several run folders",
    "report": "rebuild the tables, figures and page of the run in out=",
}

EXAMPLES = """examples:
  credal-exp task=setvalued --help          every option of one task
  credal-exp experiment=table1              the paper's Table 1
  credal-exp 'rule=[ead,mine:top_votes]'    a method of your own, from mine.py
  credal-exp dataset=my.csv target=species  your own table
  credal-exp -m dataset=glass ensemble.min_samples_leaf=1,5,10"""


def presets(group: str, config_dir: Path | None = None) -> list[str]:
    """Return the names of a group's YAML files: ours, and then the user's."""
    folders = [CONF / group, *([config_dir / group] if config_dir else [])]
    return [path.stem for folder in folders for path in sorted(folder.glob("[!_]*.yaml"))]


def preset_title(name: str) -> str:
    """Return the comment that describes one of our experiments."""
    text = (CONF / "experiment" / f"{name}.yaml").read_text("utf-8")
    return str(re.findall(r"^# (?!@)(.*)", text, re.MULTILINE)[0])


def overview() -> str:
    """Return the tasks, and some examples."""
    tasks = [f"  {name:<10} {title}" for name, title in TASK_TITLES.items()]
    return "\n".join(["task= takes:", *tasks, "", EXAMPLES])
