"""Writing a run's report: its figures, its tables and the page that holds them."""

import json
from base64 import b64encode
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from markupsafe import Markup, escape

from credal_exp.report import (
    alpha,
    compare,
    curves,
    deep,
    ood,
    predictions,
    safety,
    setvalued,
    simplex,
)
from credal_exp.report.parts import Part, Picture, PrintedTable, Sheet
from credal_exp.report.rendering import save_pictures
from credal_exp.report.style import STYLE
from credal_exp.report.tables import cell_rows, latex, markdown
from credal_exp.run.csv_files import write_csv
from credal_exp.run.stored import Run
from credal_exp.run.workers import Backend

REPORTS: dict[str, Callable[[Run], Iterable[Part]]] = {
    "setvalued": setvalued.parts,
    "reject": curves.reject_parts,
    "sampling": curves.sampling_parts,
    "alpha": alpha.parts,
    "simplex": simplex.parts,
    "predict": predictions.parts,
    "train": predictions.model_parts,
    "decide": predictions.parts,
    "deep": deep.parts,
    "ood": ood.parts,
    "safety": safety.parts,
    "compare": compare.parts,
}
FIGURES_AT_ONCE = 32  # bounds the memory of a report on hundreds of data sets


def build_report(run: Run, folder: Path, backend: Backend) -> str:
    """Write the report's files into `folder`, and return the main table as plain text."""
    blocks: list[dict[str, Any]] = []
    tables: dict[str | None, list[PrintedTable]] = defaultdict(list)
    pictures: list[Picture] = []
    with matplotlib.rc_context(STYLE):
        for part in REPORTS[run.task](run):
            match part:
                case Sheet():
                    write_csv(part.values, folder / f"{part.name}.csv")
                case Picture():
                    pictures.append(part)
                    blocks.append({"title": part.title, "png": folder / f"{part.name}.png"})
                case PrintedTable():
                    tables[part.name].append(part)
                    rows = cell_rows(part, escape, Markup("<b>{}</b>").format)
                    rows = [[Markup(cell) for cell in row] for row in rows]  # escaped just above
                    blocks.append({"title": part.title, "rows": rows, "labels": part.label_columns})
                case _:
                    blocks.append({"text": part})
            if len(pictures) == FIGURES_AT_ONCE:
                save_pictures(pictures, folder, backend)
                pictures.clear()
    save_pictures(pictures, folder, backend)
    for name, group in tables.items():
        for suffix, spell in ((".md", markdown), (".tex", latex)) if name else ():
            (folder / f"{name}{suffix}").write_text("\n".join(map(spell, group)), "utf-8")
    (folder / "report.html").write_text(_page(run, blocks), "utf-8", errors="replace")
    main = next(iter(tables.values()))
    main = main if main[0].name else main[:1]
    return "\n\n".join(f"{table.title}\n{table.cells.to_string(index=False)}" for table in main)


def _page(run: Run, blocks: list[dict[str, Any]]) -> str:
    source = Path(__file__).with_name("page.html").read_text("utf-8")
    shown = {key: run.record[key] for key in ("config", "datasets", "versions")}
    settings = json.dumps(shown, indent=2, ensure_ascii=False)
    template = jinja2.Template(source, autoescape=True)
    return template.render(record=run.record, blocks=blocks, settings=settings, base64=b64encode)
