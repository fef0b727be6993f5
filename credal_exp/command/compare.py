"""Several runs side by side: `task=compare`, with which every sweep also ends."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from credal_exp.errors import UserError
from credal_exp.options.base import Location, Options, Some, option
from credal_exp.report.pages.compare import HEADLINES
from credal_exp.run.stored import Run, result_settings
from credal_exp.tasks.plans import Plan

Defaults = Callable[[dict[str, Any]], dict[str, Any]]

FIRST_KEYS = ("task", "ensemble")  # other keys can differ just because these do


class Compare(Options):
    """The runs to compare."""

    name: str
    runs: Some[Location] = option([], "the run folders; a sweep's folder stands for all its jobs")


def runs_in(folders: Sequence[Path], out: Path) -> list[Run]:
    """Return the runs in some folders, none of which may hold `out`. A sweep or a comparison
    stands for the runs in it."""
    if not folders:
        raise UserError("name the runs: task=compare 'task.runs=[FOLDER,FOLDER]'")
    runs: dict[Path, Run] = {}
    for run in map(Run.open, folders):
        if out.resolve().is_relative_to(run.folder.resolve()):
            raise UserError(f"a comparison never writes into {run.folder}; pass another out=")
        if run.task == "compare":
            runs |= {each.folder.resolve(): each for each in runs_in(run.compared_folders(), out)}
        else:
            runs[run.folder.resolve()] = run
    return list(runs.values())


def comparison(runs: Sequence[Run], out: Path, defaults_for: Defaults) -> Plan:
    """Return the plan that joins the runs' summaries, with a column for each key that differs."""
    for run in runs:
        if run.task not in HEADLINES:
            raise UserError(f"{run.folder} is a run of an unknown task, {run.task!r}")
    # A run from before a key existed had its default.
    settings = [
        _keys_as_typed(defaults_for(run.config)) | _keys_as_typed(run.config) for run in runs
    ]
    tables = [run.table(HEADLINES[run.task].file) for run in runs]
    keys = [
        key
        for key in dict.fromkeys([*FIRST_KEYS, *(key for each in settings for key in each)])
        if len({each[key] for each in settings if key in each}) > 1
        and not all(key in table for table in tables)
    ]
    tables = [
        _with_keys(t, {k: s.get(k) for k in keys}) for t, s in zip(tables, settings, strict=True)
    ]
    if _are_ambiguous(tables, keys, runs):
        keys.append("run")
        tables = [_with_keys(t, {"run": str(r.folder)}) for t, r in zip(tables, runs, strict=True)]

    described = [
        {
            "folder": os.path.relpath(run.folder.resolve(), out.resolve()),
            "command": run.record.get("command"),
        }
        for run in runs
    ]
    utilities = {run.utility for run in runs}
    facts = {
        "runs": described,
        "keys": keys,
        "tasks": list(dict.fromkeys(run.task for run in runs)),
        "utility": utilities.pop() if len(utilities) == 1 else "u65",
    }
    datasets = {data["name"]: data for run in runs for data in run.record.get("datasets") or ()}
    summary = pd.concat(tables, ignore_index=True)
    return Plan([], lambda _: {"summary": summary}, [*datasets.values()], solo=True, facts=facts)


def _keys_as_typed(config: dict[str, Any]) -> dict[str, str]:
    return {key.removesuffix(".name"): as_typed(v) for key, v in result_settings(config).items()}


def as_typed(value: Any) -> str:
    """Return a value as a user would type it."""
    if isinstance(value, list):
        items = ",".join(map(as_typed, value))
        return items if len(value) == 1 else f"[{items}]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return str(value)


def _with_keys(table: pd.DataFrame, values: dict[str, str | None]) -> pd.DataFrame:
    """Return the table with a column in front for each key that it has none for."""
    new = {key: value for key, value in values.items() if key not in table}
    return pd.concat([pd.DataFrame(new, table.index, dtype="str"), table], axis=1)


def _are_ambiguous(tables: list[pd.DataFrame], keys: list[str], runs: Sequence[Run]) -> bool:
    """Return whether two runs have a row that nothing but their folders tells apart."""
    names = {"dataset", "noise", *keys, *(c for run in runs for c in HEADLINES[run.task].series)}
    rows = [table.reindex(columns=sorted(names)).drop_duplicates() for table in tables]
    return bool(pd.concat(rows).duplicated().any())
