"""The manual's examples. `python` and `bash` blocks run here; `py` and `sh` blocks need a
network, a cluster or a long time."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import ROOT

PAGES = {path.name: path for path in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))}
NEED_AN_EXTRA = ("neural.md",)


def blocks(page, languages):
    return re.findall(rf"^```({languages})\n(.*?)^```", PAGES[page].read_text("utf-8"), re.M | re.S)


def case(page):
    is_slow = page in NEED_AN_EXTRA or blocks(page, "bash")
    return pytest.param(page, marks=[pytest.mark.extras] if is_slow else [])


@pytest.mark.parametrize("page", [case(page) for page in PAGES if blocks(page, "python|bash")])
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {}
    for language, code in blocks(page, "python|bash|yaml"):
        if file := re.search(r"^# file: (\S+)", code, re.M):
            Path(file[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(file[1]).write_text(code)
        elif language == "python":
            exec(code, names)
        else:
            result = subprocess.run(["bash", "-ec", code], capture_output=True, text=True)
            assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", PAGES[page].read_text("utf-8"))
    assert [link for link in links if not (PAGES[page].parent / link).exists()] == []
