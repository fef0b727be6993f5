"""Every public name documents its parameters and its result, and has an example that runs."""

import doctest
import inspect
import re

import pytest

import credal_exp

NAMES = [
    pytest.param(name, marks=[pytest.mark.extras] if name == "draw_members" else [])
    for name in dir(credal_exp)
]
NO_EQUATION = ("load_model", "load_run", "save_model")


def section(thing, title):
    found = re.search(rf"^{title}\n-+\n(.*?)(\n\n\w+\n-+\n|\Z)", inspect.getdoc(thing), re.M | re.S)
    return found[1] if found else ""


def methods(owner):
    """Return the methods that users call."""
    called = "[^_].*" if owner is credal_exp.CredalSet else "fit|predict.*|unfamiliarity"
    found = inspect.getmembers(owner, inspect.isfunction) if inspect.isclass(owner) else []
    return [method for name, method in found if re.fullmatch(called, name)]


@pytest.mark.parametrize("name", NAMES)
def test_parameters_results_and_sources_are_documented(name):
    public = getattr(credal_exp, name)
    assert section(public, "References") or name in NO_EQUATION
    for each in public, *methods(public):
        heads = re.findall(r"^(\w[\w, ]*?)(?: :.*)?$", section(each, "Parameters"), re.M)
        signature = inspect.signature(each)
        assert set(re.findall(r"\w+", " ".join(heads))) == set(signature.parameters) - {"self"}
        if inspect.isclass(each) or signature.return_annotation is not None:
            assert section(each, "Attributes" if inspect.isclass(each) else "Returns"), each


@pytest.mark.parametrize("name", NAMES)
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples, *_ = doctest.DocTestFinder().find(getattr(credal_exp, name))
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted and not failed
