"""Reading a user's file, whatever its format, into a `Table`."""

import bz2
import gzip
import lzma
import os
import re
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet

from credal_exp.errors import UserError
from credal_exp.options.reading import ReadOptions
from credal_exp.readers.delimited import SAMPLE_CHARACTERS, read_delimited
from credal_exp.readers.headers import Header, with_header
from credal_exp.readers.workbooks import WORKBOOKS, read_sheet
from credal_exp.schema.table import FileLayout, Table, check_limits

QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
JAVA_FORMAT = {"yyyy": "%Y", "MM": "%m", "dd": "%d", "HH": "%H", "mm": "%M", "ss": "%S", "'": ""}
PACKED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": None}
NO_DATA = r"__MACOSX/.*|.*/|.*\.(names|md|info)|(.*/)?(readme[^/]*|index|licen[sc]e[^/]*|\.[^/]*)"
OTHER_FORMATS = {
    suffix: name
    for name, suffixes in {
        "SPSS": ".sav .zsav .por",
        "Stata": ".dta",
        "SAS": ".sas7bdat .xpt",
        "R": ".rds .rda .rdata",
        "MATLAB": ".mat",
        "JSON": ".json .jsonl",
        "Feather": ".feather .arrow",
        "HDF5": ".h5 .hdf5",
        "NumPy": ".npy .npz",
        "pickle": ".pkl .pickle",
        "SQLite": ".sqlite .db",
        "archive": ".tar .tgz .7z .rar",
    }.items()
    for suffix in suffixes.split()
}


def is_arff(start: bytes) -> bool:
    """Return whether a file's first line that is no comment declares a relation."""
    return bool(re.match(rb"(?i)(?:\xef\xbb\xbf)?\s*(?:%[^\n]*\n\s*)*@relation", start))


def read_arff(text: str) -> pd.DataFrame:
    """Return the rows, with nominal attributes as categories, and KEEL's output last."""
    import arff

    # liac-arff knows no dates, ranges or comments behind a line, and rounds "integer" down.
    lines, dates, outputs = ["@relation any"], {}, []
    source = (_without_comment(line).strip() for line in text.split("\n"))
    for line in source:
        if found := ATTRIBUTE.fullmatch(line):
            name, kind = found.groups()
            if kind.lower().startswith("date"):
                dates[len(lines) - 1], kind = kind[4:].strip().strip('"'), "string"
            kind = re.sub(r"(?i)^(integer|real|numeric)\b.*", "numeric", kind)
            lines.append(f"@attribute {name} {kind}")
        elif line.lower().startswith("@output"):
            outputs = re.split(r"[\s,]+", line)[1:]
        elif line.lower().startswith("@data"):
            break
    lines += ["@data", *source]
    try:
        content = arff.loads("\n".join(lines).replace("<null>", "?"))
    except arff.ArffException as error:  # its own text fails on a row that has a per-cent sign
        problem = re.sub(r",? (at|in) line %d.*", "", error.message, flags=re.DOTALL)
        raise ValueError(f"{problem}, in the line {lines[error.line - 1][:80]!r}") from None
    kinds = dict(content["attributes"])
    dtypes = {
        n: "category" if isinstance(k, list) else float for n, k in kinds.items() if k != "STRING"
    }
    frame = pd.DataFrame(content["data"], columns=list(kinds)).astype(dtypes)
    for j, java in dates.items():
        spelled = re.sub("|".join(JAVA_FORMAT), lambda part: JAVA_FORMAT[part[0]], java)
        with suppress(ValueError):  # it stays text, which is read like any file's dates
            frame.isetitem(j, pd.to_datetime(frame.iloc[:, j], format=spelled or "ISO8601"))
    return frame[sorted(frame, key=lambda name: name in outputs)]


def _without_comment(line: str) -> str:
    if "%" not in line:
        return line
    return re.sub(rf"({QUOTED})|(?:^|\s)%.*", lambda found: found[1] or "", line)


def name_of(path: Path) -> str:
    """Return a file's name without its endings, as text that can be written anywhere."""
    stem = Path(path.stem).stem if path.suffix.lower() in PACKED else path.stem
    return os.fsencode(stem).decode(errors="replace")


def read_table(path: Path, reading: ReadOptions, header: Header = None) -> Table:
    """Read a text file, a workbook, a Parquet file or an ARFF file, packed or not.

    With no `header`, that is where the user says, or else where it is found.
    """
    if not path.is_file():
        raise UserError(f"there is no file {path}")
    where = os.fsencode(path).decode(errors="replace")
    try:
        with _unpacked(path) as file:
            check_limits(where, bytes=file.stat().st_size)
            return _read(file, where, reading, header)
    except UserError:
        raise
    except UnicodeError as error:
        raise UserError(
            f"{where} is not {reading.encoding or 'UTF-8'} text. Name its encoding, for example "
            "encoding=cp1252 or encoding=utf-16"
        ) from error
    except Exception as error:  # each library has errors of its own for a damaged file
        raise UserError(f"{where} could not be read as a table: {error}") from error


def read_filled_rows(path: Path, reading: ReadOptions) -> Table:
    """Read a table that has a header, and leave out its empty rows."""
    table = read_table(path, reading, header=True)
    return table.rows(table.filled_rows())


def named_table(where: str, frame: pd.DataFrame) -> Table:
    """Return the table of a format that knows its columns' names."""
    check_limits(where, rows=len(frame), columns=frame.shape[1])
    if frame.empty:
        raise UserError(f"{where} has no rows")
    table = Table.of(where, frame.set_axis(pd.RangeIndex(1, len(frame) + 1)))
    return replace(table, layout=FileLayout(tuple(table.cells)))


def _read(path: Path, where: str, reading: ReadOptions, header: Header) -> Table:
    suffix = path.suffix.lower()
    if suffix in OTHER_FORMATS:
        raise UserError(
            f"{where} is in the {OTHER_FORMATS[suffix]} format, which is not read. Save its table "
            "as CSV or Parquet first"
        )
    with path.open("rb") as file:
        if suffix in (".parquet", ".pq"):
            return named_table(where, _parquet(file, where))
        if suffix == ".arff" or is_arff(file.read(SAMPLE_CHARACTERS)):
            return named_table(where, read_arff(path.read_text(reading.codec)))
    header = reading.header if header is None else header
    if suffix in WORKBOOKS:
        grid, separator = read_sheet(path, where, reading), None
    else:
        row = header if isinstance(header, int) else 0
        grid, separator = read_delimited(path, where, reading.codec, row)
    check_limits(where, rows=len(grid), columns=grid.shape[1])
    return with_header(where, grid, header, separator)


def _parquet(file: Any, where: str) -> pd.DataFrame:
    metadata = pyarrow.parquet.read_metadata(file)
    check_limits(where, rows=metadata.num_rows, columns=metadata.num_columns)
    frame = pyarrow.parquet.read_table(file).to_pandas(split_blocks=True, self_destruct=True)
    for j in np.flatnonzero(frame.dtypes == np.int64):  # small integers need an eighth of that
        frame.isetitem(j, pd.to_numeric(frame.iloc[:, j], downcast="integer"))
    pyarrow.default_memory_pool().release_unused()
    named = [name for name in frame.index.names if name is not None and name not in frame]
    return frame.reset_index(named) if named else frame


@contextmanager
def _unpacked(path: Path) -> Iterator[Path]:
    """Yield the file, or a temporary copy of the one that is packed in it."""
    if (suffix := path.suffix.lower()) not in PACKED:
        yield path
        return
    with ExitStack() as stack:
        if suffix == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(path))
            names = [n for n in archive.namelist() if not re.fullmatch(NO_DATA, n.lower())]
            if len(names) != 1:
                raise UserError(
                    f"{path} holds {', '.join(names) or 'no table'}; unpack the one to read"
                )
            name, source = names[0], archive.open(names[0])
        else:
            name, source = path.stem, PACKED[suffix](path)
        copy = Path(stack.enter_context(tempfile.TemporaryDirectory()), f"table{Path(name).suffix}")
        with source, copy.open("wb") as target:
            while target.write(source.read(1 << 24)):
                check_limits(path, bytes=target.tell())
        yield copy
