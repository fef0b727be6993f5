"""Make every table and figure of the paper, with an index. `make reproduce-all` calls this."""

import argparse
import json
import sys
import time
from pathlib import Path

from credal_exp import cli
from credal_exp.datasets.catalogue import CATALOGUE
from credal_exp.datasets.downloads import DownloadError, authors_file
from credal_exp.locations import user_cache

# Each run, and the files of the paper that it makes. The other presets are parts of these runs.
RUNS = {
    "table1": ["table1.md", "versus_published.md", "fig7.png", "figF1.png"],
    "fig1": ["fig1.png", "fig2.png"],
    "reject": ["summary.md", "fig5.png", "fig6.png"],
    "sampling": ["summary.md", "fig3.png", "fig4.png"],
}
REDUCED = {
    "reject": ["task.repeats=2"],
    "sampling": ["task.repeats=2", "dataset=[dermatology,wine,glass]"],
}
NOTES = {
    "paper": "The paper's experiments, in full, on the authors' files.",
    "bundled": "The paper's experiments on the ten bundled sets: not the published numbers.",
    "quick": "A reduced run, with fewer repeats and on bundled data: not the published numbers.",
}


def edition_for(arguments: argparse.Namespace) -> str:
    """Return which of `NOTES` can be made."""
    if arguments.quick:
        return "quick"
    try:
        for name in CATALOGUE:
            authors_file(name, Path(arguments.data_dir or user_cache("data")).expanduser())
    except DownloadError as error:
        print(f"The authors' files cannot be had: {error}.\nRunning the ten bundled sets instead.")
        return "bundled"
    return "paper"


def overrides(run: str, edition: str, data_dir: str | None) -> list[str]:
    """Return what sets a run apart from its preset."""
    if edition == "paper":
        return [f"data_dir={data_dir}"] if data_dir else []
    bundled = ["source=bundled", f"note={NOTES[edition]}"] + ["dataset=bundled"] * (run != "fig1")
    return bundled + REDUCED.get(run, []) if edition == "quick" else bundled


def index(folder: Path, edition: str) -> str:
    """Return the Markdown page that links to everything."""
    lines = ["# Credal ensembling in multi-class classification", "", NOTES[edition]]
    lines += ["`credal-exp task=report out=FOLDER` makes a folder's PDF figures and HTML page."]
    for run, main_files in RUNS.items():
        files = json.loads((folder / run / "run.json").read_text("utf-8"))["files"]
        lines += ["", f"## `experiment={run}`", ""]
        lines += [f"![{name}]({run}/{name})\n" for name in main_files if name.endswith(".png")]
        listed = [name for name in files if not name.endswith((".pdf", ".html", ".parquet"))]
        lines += [
            f"- [{name}]({run}/{name})"
            for name in sorted(listed, key=lambda n: n not in main_files)
        ]
    return "\n".join([*lines, ""])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a reduced run, in minutes")
    parser.add_argument("--data-dir", help="passed on as data_dir=")
    arguments = parser.parse_args()
    start, edition = time.perf_counter(), edition_for(arguments)
    folder = Path("results", edition)
    for run in RUNS:
        print(f"\n== {run}")
        call = [f"experiment={run}", *overrides(run, edition, arguments.data_dir)]
        if status := cli.main([*call, f"out={folder / run}"]):
            return status
    (folder / "README.md").write_text(index(folder, edition), "utf-8")
    print(f"\nDone in {(time.perf_counter() - start) / 60:.1f} minutes: {folder / 'README.md'}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
