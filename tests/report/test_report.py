import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from credal_exp import load_run, plot_simplex
from credal_exp.report.pages import published
from tests.helpers import QUICK, ROOT, check_figures


@pytest.mark.parametrize("members", [np.eye(3), [[1, 0, 0]], [[1, 0, 0], [0, 1, 0]]])
def test_the_simplex_plot_takes_degenerate_hulls_and_any_labels(members, tmp_path):
    figure = plot_simplex(members, labels=["$x^$", "b", "c"])
    figure.savefig(tmp_path / "simplex.png")
    star = figure.axes[0].collections[-1].get_offsets()[0]
    assert_allclose(star, np.mean(members, axis=0) @ [[0, 0], [1, 0], [0.5, 0.75**0.5]])


@pytest.mark.extras
def test_the_page_shows_everything_in_chromium_with_no_network(run):
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs chromium on the PATH")
    run("dataset=[wine,glass]", "note=<script>document.title='run'</script>", *QUICK)
    address, requests = Path("out/report.html").absolute().as_uri(), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        widths = page.eval_on_selector_all("img", "images => images.map(i => i.naturalWidth)")
        first_row = page.locator("table tbody tr").first.inner_text().split()
        assert page.title() == "Set-valued predictions on wine and glass"
        assert page.evaluate("document.documentElement.scrollWidth") == 390  # it fits a phone
        assert "credal-exp cache_dir=cache" in page.inner_text("body")
    assert len(widths) == len(list(Path("out").glob("*.png"))) == 5
    assert min(widths) > 500
    assert first_row[:2] == ["wine", f"{100 * pd.read_csv('out/summary.csv').u65[0]:.2f}"]
    assert [url for url in requests if not url.startswith("data:")] == [address]


@pytest.mark.parametrize(("task", "cell"), [("setvalued", "100.00"), ("ood", "50.00")])
def test_whole_numbers_are_printed_like_any_score(run, task, cell):
    rows = "".join(f"{10 * (i % 3) + 0.5},{'abc'[i % 3]}\n" for i in range(150))
    Path("perfect.csv").write_text("x,y\n" + rows)
    printed = run(f"task={task}", "dataset=perfect.csv", *QUICK)
    assert cell in printed
    assert not {"0", "1"} & set(printed.split("perfect ")[-1].split())


@pytest.mark.parametrize(
    ("config", "is_papers"),
    [
        ({}, True),
        ({"task": {"tuning": ["cv", "oob"], "extra": ["majority"]}}, True),
        ({"ensemble": {"name": "extra_trees"}}, False),
        ({"ensemble": {"name": "mine:make"}}, False),
        ({"task": {"tuning": "cv", "ties": "keep"}}, False),
    ],
)
def test_which_settings_are_the_papers(config, is_papers):
    assert published.is_papers_setting({"task": {"tuning": "cv"}} | config) == is_papers


@pytest.mark.parametrize(
    "folder",
    [path.parent for path in sorted((ROOT / "results").glob("[!qr]*/*/run.json"))],
    ids=lambda p: p.name,
)
@pytest.mark.extras
def test_every_committed_run_opens(run, folder):
    shutil.copytree(folder, "out")
    run("task=report")
    check_figures("out")
    tables = load_run("out")
    stored = [path for path in Path("out").iterdir() if path.suffix in (".csv", ".parquet")]
    assert set(tables) == {path.stem for path in stored}
    assert all(
        path.read_bytes() == Path("out", path.name).read_bytes() for path in folder.glob("*.csv")
    )
