"""Tables as LaTeX floats that need no package, and fit the page of an `article`.

A table that is too wide is set in blocks of columns, and one that is too long in several floats.
"""

import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from credal_exp.report.parts import PrintedTable
from credal_exp.report.rendering.fonts import width_in_ems
from credal_exp.report.rendering.markup import cell_rows

ESCAPES = str.maketrans(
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
        "ε": r"$\varepsilon$",
        "±": r"$\pm$",
        "†": r"$^\dagger$",
    }
)
# In points. An em of the figures' font is at most as wide as Computer Modern's at \footnotesize.
PAGE_WIDTH, EM, COLUMN_GAP = 345, 8.0, 8
LINES_PER_FLOAT = 46
WIDEST_LABELS, WIDEST_HEADING = 36, 12  # characters: of all label columns, and of any other
FLOATS_AT_ONCE = 10  # LaTeX can hold back only so many
OTHER_SCRIPT = "% This has characters that need XeLaTeX or LuaLaTeX, and a font that has them."

Cell = list[str]  # its lines


class Block(NamedTuple):
    """One `tabular`, and its height in lines."""

    source: str
    height: int


def latex(tables: Sequence[PrintedTable], label: str) -> str:
    """Return the tables' floats. They are labelled `tab:label`, `tab:label-2` and so on."""
    floats: list[str] = []
    for table in tables:
        for place, blocks in enumerate(_pages(list(_blocks(table)))):
            number = len(floats) + 1
            caption = _escaped(table.title) + (" (continued)" if place else "")
            lines = [
                r"\begin{table}[htbp]",
                rf"\caption{{{caption}}}",
                rf"\label{{tab:{label if number == 1 else f'{label}-{number}'}}}",
                rf"\centering\footnotesize\setlength{{\tabcolsep}}{{{COLUMN_GAP / 2:g}pt}}",
                *(f"\\medskip\n{block.source}\n\\par" for block in blocks),
                r"\end{table}" + (r"\clearpage" if number % FLOATS_AT_ONCE == 0 else ""),
            ]
            floats.append("\n".join([*lines, ""]))
    source = "\n".join(floats)
    is_latin = all(c < "\u0180" or c in "–’…" for c in source)
    return source if is_latin else f"{OTHER_SCRIPT}\n{source}"


def _blocks(table: PrintedTable) -> Iterator[Block]:
    """Yield the table in pieces that each fit a page, and each have the label columns."""
    plain, labels = cell_rows(table, str, str), table.label_columns
    is_bold = [[not cell for cell in row] for row in cell_rows(table, lambda _: "x", lambda _: "")]
    cells = _wrapped(plain, labels)
    source = [
        [_cell(cell, bold, j < labels) for j, (cell, bold) in enumerate(zip(*row, strict=True))]
        for row in zip(cells, is_bold, strict=True)
    ]
    widths = [
        EM * max(width_in_ems(line) for cell in column for line in cell) + COLUMN_GAP
        for column in zip(*cells, strict=True)
    ]
    for own in _even_runs(widths[labels:], PAGE_WIDTH - sum(widths[:labels])):
        columns = [*range(labels), *(labels + j for j in own)]
        head, *heights = (max(len(row[j]) for j in columns) for row in cells)
        header, *rows = (" & ".join(row[j] for j in columns) + r" \\" for row in source)
        for chosen in _runs(heights, LINES_PER_FLOAT - head - 1):
            start = rf"\begin{{tabular}}{{{'l' * labels}{'r' * len(own)}}}"
            lines = [start, r"\hline", header, r"\hline", *(rows[i] for i in chosen), r"\hline"]
            height = head + 1 + sum(heights[i] for i in chosen)
            yield Block("\n".join([*lines, r"\end{tabular}"]), height)


def _pages(blocks: list[Block]) -> Iterator[list[Block]]:
    for own in _runs([block.height for block in blocks], LINES_PER_FLOAT):
        yield [blocks[i] for i in own]


def _runs(sizes: Sequence[float], room: float) -> list[list[int]]:
    """Return runs of consecutive positions whose sizes fit the room together."""
    runs: list[list[int]] = [[]]
    for i, size in enumerate(sizes):
        if runs[-1] and sum(sizes[j] for j in runs[-1]) + size > room:
            runs.append([])
        runs[-1].append(i)
    return runs


def _even_runs(sizes: Sequence[float], room: float) -> list[list[int]]:
    """Return as few runs as `_runs` does, but of about equal size."""
    runs = _runs(sizes, room)
    while room > 0 and len(_runs(sizes, room - EM)) == len(runs):
        room -= EM
        runs = _runs(sizes, room)
    return runs


def _wrapped(rows: list[list[str]], labels: int) -> list[list[Cell]]:
    """Break long headings and labels into lines. The longest labels give way first."""
    longest = [max(map(len, column)) for column in zip(*rows, strict=True)]
    limit = max(longest[:labels], default=0)
    while limit > 1 and sum(min(own, limit) for own in longest[:labels]) > WIDEST_LABELS:
        limit -= 1

    def lines(text: str, j: int, is_heading: bool) -> Cell:
        width = limit if j < labels else WIDEST_LABELS
        if is_heading and j >= labels:  # it breaks only between words, unless one is very long
            width = min(max([WIDEST_HEADING, *map(len, text.split())]), 2 * WIDEST_HEADING)
        return textwrap.wrap(text, width) or [""]

    return [[lines(text, j, not i) for j, text in enumerate(row)] for i, row in enumerate(rows)]


def _cell(lines: Cell, is_bold: bool, is_label: bool) -> str:
    text = r" \\ ".join(map(_escaped, lines))
    if len(lines) > 1:
        text = rf"\begin{{tabular}}[t]{{@{{}}{'l' if is_label else 'r'}@{{}}}}{text}\end{{tabular}}"
    return rf"\textbf{{{text}}}" if is_bold else text


def _escaped(text: str) -> str:
    return " ".join(text.split()).translate(ESCAPES)
