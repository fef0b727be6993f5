"""Tables as Markdown and as rows for a page, in which users' text stays text."""

import re
from collections.abc import Callable

from credal_exp.report.parts import PrintedTable


def markdown(table: PrintedTable) -> str:
    """Return the table in GitHub's Markdown."""
    header, *rows = cell_rows(table, _as_markdown, "**{}**".format)
    rule = ["---"] * table.label_columns + ["--:"] * (len(header) - table.label_columns)
    lines = ("| " + " | ".join(row) + " |" for row in (header, rule, *rows))
    return "\n".join([_as_markdown(table.title), "", *lines, ""])


def cell_rows(
    table: PrintedTable, escape: Callable[[str], str], embolden: Callable[[str], str]
) -> list[list[str]]:
    """Return the header and then the rows, with every cell escaped."""
    rows = [list(map(escape, row)) for row in (table.cells.columns, *table.cells.to_numpy())]
    for i, j in (
        zip(*table.bold.to_numpy().nonzero(), strict=True) if table.bold is not None else ()
    ):
        rows[i + 1][table.label_columns + j] = embolden(rows[i + 1][table.label_columns + j])
    return rows


def _as_markdown(text: str) -> str:
    return re.sub(r"[\\`*<>\[\]|$&~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
