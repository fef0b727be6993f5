"""`report.html`: one file with everything in it, which needs no network."""

import json
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup, escape

from credal_exp.report.glossary import Glossary
from credal_exp.report.parts import Heading, Opening, Part, Picture, PrintedTable
from credal_exp.report.tables import cell_rows
from credal_exp.run.stored import Run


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
