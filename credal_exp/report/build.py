"""Writing a run's report: its figures, its tables and the page that holds them."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

import matplotlib
import numpy as np

from credal_exp.report.glossary import Glossary
from credal_exp.report.pages import (
    alpha,
    bounds,
    compare,
    curves,
    deep,
    ood,
    predictions,
    safety,
    setvalued,
    simplex,
)
from credal_exp.report.parts import CsvFile, Opening, Part, Picture, PrintedTable
from credal_exp.report.rendering import style
from credal_exp.report.rendering.latex import latex
from credal_exp.report.rendering.markup import Page, markdown
from credal_exp.report.rendering.pictures import save_pictures
from credal_exp.run.csv_files import write_csv
from credal_exp.run.stored import Run
from credal_exp.run.workers import Backend

# Each yields its `Opening` first.
REPORTS: dict[str, Callable[[Run, Glossary], Iterable[Part]]] = {
    "setvalued": setvalued.parts,
    "reject": curves.reject_parts,
    "sampling": curves.sampling_parts,
    "alpha": alpha.parts,
    "bounds": bounds.parts,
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
NO_FONT = (
    "No installed font has the characters {}, so the figures show boxes in their place. Install "
    "one that does, such as Noto Sans CJK for Chinese and Japanese, and run task=report out=FOLDER."
)
EARLIER_ERRORS = (
    "This run is from an earlier release, whose standard errors can be far too small: with "
    "repeats, they measure only the reshuffling of the same rows."
)


def build_report(run: Run, folder: Path, backend: Backend) -> str:
    """Write the report's files into `folder`. Return its main table and its opening as text."""
    speaks_of_noise = not run.is_on_own_tables or bool(np.any(run.config.get("noise", 1)))
    words = Glossary(run.record.get("without_costs", ()), speaks_of_noise or run.task == "compare")
    tables = defaultdict[str | None, list[PrintedTable]](list)
    pictures: list[Picture] = []
    undrawn: set[str] = set()
    with matplotlib.rc_context(style.STYLE):
        parts = iter(REPORTS[run.task](run, words))
        opening = next(parts)
        assert isinstance(opening, Opening)
        page = Page(run, opening, words, folder)
        for part in parts:
            page.add(part)
            match part:
                case CsvFile():
                    write_csv(part.values, folder / f"{part.name}.csv")
                case Picture():
                    pictures.append(part)
                case PrintedTable():
                    tables[part.name].append(part)
            if len(pictures) == FIGURES_AT_ONCE:
                undrawn |= save_pictures(pictures, folder, backend)
                pictures.clear()
    undrawn |= save_pictures(pictures, folder, backend)
    for name, group in tables.items():
        if name:
            (folder / f"{name}.md").write_text("\n".join(map(markdown, group)), "utf-8")
            (folder / f"{name}.tex").write_text(latex(group, f"{run.task}-{name}"), "utf-8")
    warnings = [NO_FONT.format("".join(sorted(undrawn)[:12]))] if undrawn else []
    if run.task != "bounds" and run.config["task"].get("repeats") and not run.has("paired.csv"):
        warnings.append(EARLIER_ERRORS)
    page.write(warnings)
    main = next(iter(tables.values()))
    main = main[: None if main[0].name else 1]
    main += [table for table in tables.get("table1", ()) if table.name != main[0].name]
    shown = [f"{table.title}\n{table.cells.to_string(index=False)}" for table in main]
    return "\n\n".join([*shown, "\n".join([*opening.sentences, *warnings])])
