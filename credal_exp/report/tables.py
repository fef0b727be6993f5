"""Tables as Markdown and LaTeX, in which users' text stays text."""

import re
from collections.abc import Callable

from credal_exp.report.parts import PrintedTable

LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "*": "{*}",
        "α": r"$\alpha$",
    }
)


def markdown(table: PrintedTable) -> str:
    """Return the table in GitHub's Markdown."""
    header, *rows = cell_rows(table, _as_markdown, "**{}**".format)
    rule = ["---"] * table.label_columns + ["--:"] * (len(header) - table.label_columns)
    lines = ("| " + " | ".join(row) + " |" for row in (header, rule, *rows))
    return "\n".join([_as_markdown(table.title), "", *lines, ""])


def latex(table: PrintedTable) -> str:
    """Return the table as a LaTeX float, which needs no package."""
    header, *rows = (
        " & ".join(row) + r" \\" for row in cell_rows(table, _as_latex, r"\textbf{{{}}}".format)
    )
    columns = "l" * table.label_columns + "r" * (table.cells.shape[1] - table.label_columns)
    start = [r"\begin{table}", r"\centering", rf"\caption{{{_as_latex(table.title)}}}"]
    body = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline"]
    return "\n".join([*start, *body, r"\end{tabular}", r"\end{table}", ""])


def cell_rows(
    table: PrintedTable, escape: Callable[[str], str], embolden: Callable[[str], str]
) -> list[list[str]]:
    """Return the header and then the rows, with every cell escaped."""
    cells = table.cells.map(escape)
    if table.bold is not None:
        cells = cells.mask(
            table.bold.reindex(columns=cells.columns, fill_value=False), cells.map(embolden)
        )
    return [[escape(name) for name in cells.columns], *cells.to_numpy().tolist()]


def _as_markdown(text: str) -> str:
    return re.sub(r"[\\`*<>\[\]|$&~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def _as_latex(text: str) -> str:
    return " ".join(text.split()).translate(LATEX_ESCAPES)
