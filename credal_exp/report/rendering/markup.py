"""`report.html`, which needs no network, and tables as Markdown. Users' text stays text in both."""

import json
import re
from base64 import b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup, escape

from credal_exp.report.glossary import Glossary
from credal_exp.report.parts import Heading, Opening, Part, Picture, PrintedTable
from credal_exp.run.stored import Run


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
    if table.bold is not None:
        for i, j in np.argwhere(table.bold.to_numpy()) + np.array([1, table.label_columns]):
            rows[i][j] = embolden(rows[i][j])
    return rows


def _as_markdown(text: str) -> str:
    return re.sub(r"[\\`*<>\[\]|$&~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


@dataclass(frozen=True)
class Page:
    """A report's parts so far. A name is explained below the first table or figure that has it."""

    run: Run
    opening: Opening
    words: Glossary
    folder: Path
    blocks: list[dict[str, Any]] = field(default_factory=list)

    def add(self, part: Part) -> None:
        """Add a part. A picture's PNG file has to be in the folder by the time of `write`."""
        match part:
            case Heading():
                self.blocks.append({"heading": part.title})
            case Picture():
                png, inches = self.folder / f"{part.name}.png", part.figure.get_figwidth()
                self._add_figure(part.title, png=png, inches=inches)
            case PrintedTable():
                rows = cell_rows(part, escape, Markup("<b>{}</b>").format)
                self._add_figure(part.title, rows=rows, labels=part.label_columns)
            case str():
                self.blocks.append({"text": part})

    def write(self, warnings: Sequence[str]) -> None:
        """Write the page, with `warnings` among the run's notes."""
        record, source = self.run.record, Path(__file__).with_name("page.html").read_text("utf-8")
        shown = {key: record[key] for key in ("config", "datasets", "versions")}
        text = jinja2.Template(source, autoescape=True, trim_blocks=True).render(
            record=record,
            opening=self.opening,
            notes=[*record["notes"], *warnings],
            blocks=self.blocks,
            settings=json.dumps(shown, indent=2, ensure_ascii=False),
            base64=b64encode,
        )
        (self.folder / "report.html").write_text(text, "utf-8", errors="replace")

    def _add_figure(self, title: str, **content: Any) -> None:
        self.blocks.append({"title": title, "terms": self.words.unexplained(), **content})
