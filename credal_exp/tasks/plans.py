"""What a task is."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd
import pyarrow as pa

from credal_exp.cache import Arrays
from credal_exp.options.base import Options
from credal_exp.options.shared import Settings
from credal_exp.run.units import Unit

# A frame becomes a CSV file. What is too long to hold at once comes in pieces, for Parquet.
Tables = dict[str, pd.DataFrame | Iterator[pa.Table]]


@dataclass(frozen=True)
class Plan:
    """Units of work, and the way from their results to the run's files.

    `inputs` describe the data for `run.json`, which also gets the `facts` that the report needs.
    `notes` are for the user, and so are the `remarks` on the results and their tables. `write` adds
    any other files to the run's folder. A plan that is `solo` runs in the command's own process,
    and its units are not cached.
    """

    units: Sequence[Unit]
    summarise: Callable[[list[Arrays]], Tables]
    inputs: Sequence[dict[str, Any]]
    notes: Sequence[str] = ()
    solo: bool = False
    facts: Mapping[str, Any] = field(default_factory=dict)
    remarks: Callable[[list[Arrays], Tables], Iterable[str]] = lambda results, tables: ()
    write: Callable[[Path], None] = lambda folder: None


class Task(Options):
    """A protocol and its options."""

    shared_defaults: ClassVar[dict[str, Any]] = {}  # where they differ from those of `Settings`

    name: str

    @abstractmethod
    def plan(self, settings: Settings) -> Plan:
        """Load the data, raise for whatever is wrong, and say what there is to compute.

        It must read every option that has an effect, and no other.
        """
