"""Print the benchmark as Markdown. Both sides of each ratio are timed in this one run."""

import argparse
import warnings
from pathlib import Path

from threadpoolctl import threadpool_limits

from credal_exp.datasets.downloads import DownloadError
from credal_exp.locations import user_cache
from credal_exp.run.workers import compile_kernels
from scripts.bench import commands, forests, library, own_tables, paper, shapes
from scripts.bench.measure import HEADER

SECTIONS = {
    section.__name__: section
    for section in (
        *(forests.forests, forests.threads, forests.boosted_trees, own_tables.own_tables),
        *(paper.protocols, paper.tuning, paper.workers),
        *(library.representatives, library.credal_sets, library.estimators),
        *(library.prediction, library.one_row, library.after_training, library.slides),
        *(commands.tasks, commands.large_files),
        shapes.awkward_shapes,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"some of: {', '.join(SECTIONS)}")
    parser.add_argument("--data-dir", type=Path, default=user_cache("data"))
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", module="cvxpy|scipy|scripts")
    compile_kernels()
    for name in arguments.sections or SECTIONS:
        print(f"\n### {name.replace('_', ' ').capitalize()}\n\n{HEADER}")
        try:
            with threadpool_limits(1):
                for line in SECTIONS[name](arguments.data_dir):
                    print(line.markdown(), flush=True)
        except DownloadError as error:
            print(f"\nSkipped: {error}")


if __name__ == "__main__":
    main()
