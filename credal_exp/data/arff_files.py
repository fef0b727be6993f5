"""Weka's ARFF files, dense or sparse, and KEEL's, which are nearly the same."""

import re
from contextlib import suppress

import pandas as pd

QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
JAVA_FORMAT = {"yyyy": "%Y", "MM": "%m", "dd": "%d", "HH": "%H", "mm": "%M", "ss": "%S", "'": ""}


def is_arff(start: bytes) -> bool:
    """Return whether a file's first line that is no comment declares a relation."""
    return bool(re.match(rb"(?i)(?:\xef\xbb\xbf)?\s*(?:%[^\n]*\n\s*)*@relation", start))


def read_arff(text: str) -> pd.DataFrame:
    """Return the rows, with nominal attributes as categories, and KEEL's output last."""
    import arff

    # liac-arff knows no dates, ranges or comments behind a line, and rounds "integer" down.
    lines, dates, outputs = ["@relation any"], {}, []
    source = (_without_comment(line).strip() for line in text.split("\n"))
    for line in source:
        if found := ATTRIBUTE.fullmatch(line):
            name, kind = found.groups()
            if kind.lower().startswith("date"):
                dates[len(lines) - 1], kind = kind[4:].strip().strip('"'), "string"
            kind = re.sub(r"(?i)^(integer|real|numeric)\b.*", "numeric", kind)
            lines.append(f"@attribute {name} {kind}")
        elif line.lower().startswith("@output"):
            outputs = re.split(r"[\s,]+", line)[1:]
        elif line.lower().startswith("@data"):
            break
    lines += ["@data", *source]
    try:
        content = arff.loads("\n".join(lines).replace("<null>", "?"))
    except arff.ArffException as error:  # its own text fails on a row that has a per-cent sign
        problem = re.sub(r",? (at|in) line %d.*", "", error.message, flags=re.DOTALL)
        raise ValueError(f"{problem}, in the line {lines[error.line - 1][:80]!r}") from None
    kinds = dict(content["attributes"])
    dtypes = {
        n: "category" if isinstance(k, list) else float for n, k in kinds.items() if k != "STRING"
    }
    frame = pd.DataFrame(content["data"], columns=list(kinds)).astype(dtypes)
    for j, java in dates.items():
        spelled = re.sub("|".join(JAVA_FORMAT), lambda part: JAVA_FORMAT[part[0]], java)
        with suppress(ValueError):  # it stays text, which is read like any file's dates
            frame.isetitem(j, pd.to_datetime(frame.iloc[:, j], format=spelled or "ISO8601"))
    return frame[sorted(frame, key=lambda name: name in outputs)]


def _without_comment(line: str) -> str:
    if "%" not in line:
        return line
    return re.sub(rf"({QUOTED})|(?:^|\s)%.*", lambda found: found[1] or "", line)
