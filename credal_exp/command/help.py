"""The text of `--help`. Keys are described where their defaults are: in `conf/`."""

import re
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel has the folder inside the package, and a checkout beside it.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"

GROUPS = ("task", "ensemble", "backend", "experiment")

EXAMPLES = """examples:
  credal-exp task=setvalued distance=kl
  credal-exp experiment=table1
  credal-exp task=reject 'dataset=[dermatology,vehicle]' noise=0.25
  credal-exp task=sampling dataset=wine task.repeats=2
  credal-exp task=setvalued dataset=my.csv target=species
  credal-exp task=predict dataset=train.csv target=species task.input=new.csv
  credal-exp -m task=setvalued dataset=glass ensemble.min_samples_leaf=1,5,10"""


def choices(group: str, folder: Path = CONF) -> list[str]:
    """Return the values that a group, such as `task`, can take."""
    return sorted(path.stem for path in (folder / group).glob("[!_]*.yaml"))


def keys_and_examples() -> str:
    """Return every key with its default and its choices, and some examples."""
    lines = ["keys, with their defaults:", *_described(CONF / "config.yaml", "", "  ")]
    for group in GROUPS:
        lines += ["", f"{group}= takes:"]
        for name in choices(group):
            path = CONF / group / f"{name}.yaml"
            title = re.findall(r"^# (?!@)(.*)", path.read_text("utf-8"), re.MULTILINE)[0]
            lines += [f"  {name:<14} {title}", *_described(path, f"{group}.", "      ")]
    return "\n".join([*lines, "", EXAMPLES])


def _described(path: Path, prefix: str, indent: str) -> list[str]:
    """Return a line for each key with a comment, here or in a `_part` that the file includes."""
    text = path.read_text("utf-8")
    parts = re.findall(r"^ *- (_\w*[a-z])\b(?!_)", text, re.MULTILINE)
    own = [
        f"{indent}{f'{prefix}{key}={value}':<34} {comment}"
        for key, value, comment in re.findall(r"^ *(\w+): (.*?) +# (.*)", text, re.MULTILINE)
    ]
    return own + [line for p in parts for line in _described(path.with_stem(p), prefix, indent)]
