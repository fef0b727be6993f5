"""Writing a run's report: its figures, its tables and the page that holds them."""

import base64
import json
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import numpy as np
from markupsafe import Markup, escape
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from credal_exp.report import alpha, curves, deep, ood, predictions, safety, setvalued, simplex
from credal_exp.report.parts import Part, Picture, Sheet, Table
from credal_exp.report.style import STYLE
from credal_exp.report.tables import cell_rows, latex, markdown
from credal_exp.run.csv_files import write_csv
from credal_exp.run.folder import Run

REPORTS: dict[str, Callable[[Run], Iterable[Part]]] = {
    "setvalued": setvalued.parts,
    "reject": curves.reject_parts,
    "sampling": curves.sampling_parts,
    "alpha": alpha.parts,
    "simplex": simplex.parts,
    "predict": predictions.parts,
    "decide": predictions.parts,
    "deep": deep.parts,
    "ood": ood.parts,
    "safety": safety.parts,
}


def build_report(run: Run, folder: Path) -> str:
    """Write the report's files into `folder`, and return the main table as plain text."""
    blocks: list[dict[str, Any]] = []
    tables: dict[str | None, list[Table]] = defaultdict(list)
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout not applied")
        for part in REPORTS[run.config["task"]["name"]](run):
            match part:
                case Sheet():
                    write_csv(part.values, folder / f"{part.name}.csv")
                case Picture():
                    blocks.append({"title": part.title, "png": _saved(part, folder)})
                case Table():
                    tables[part.name].append(part)
                    rows = cell_rows(part, escape, Markup("<b>{}</b>").format)
                    rows = [[Markup(cell) for cell in row] for row in rows]  # escaped just above
                    blocks.append({"title": part.title, "rows": rows, "labels": part.label_columns})
                case _:
                    blocks.append({"text": part})
    for name, group in tables.items():
        for suffix, spell in ((".md", markdown), (".tex", latex)) if name else ():
            (folder / f"{name}{suffix}").write_text("\n".join(map(spell, group)), "utf-8")
    (folder / "report.html").write_text(_page(run, blocks), "utf-8")
    main = next(iter(tables.values()))
    main = main if main[0].name else main[:1]
    return "\n\n".join(f"{table.title}\n{table.cells.to_string(index=False)}" for table in main)


def _saved(picture: Picture, folder: Path) -> str:
    png, canvas = folder / f"{picture.name}.png", FigureCanvasAgg(picture.figure)
    canvas.draw()
    # A palette makes the file a third of the size, and these figures have few colours.
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    image.quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(png)
    picture.figure.set_layout_engine("none")  # laying out again for the PDF would be slow
    picture.figure.savefig(png.with_suffix(".pdf"), metadata={"CreationDate": None})
    return base64.b64encode(png.read_bytes()).decode()


def _page(run: Run, blocks: list[dict[str, Any]]) -> str:
    source = Path(__file__).with_name("page.html").read_text("utf-8")
    shown = {key: run.record[key] for key in ("config", "datasets", "versions")}
    settings = json.dumps(shown, indent=2, ensure_ascii=False)
    template = jinja2.Template(source, autoescape=True)
    return template.render(record=run.record, blocks=blocks, settings=settings)
