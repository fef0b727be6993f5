"""What a user can say about how to read their files."""

from typing import Annotated, Literal

from pydantic import AfterValidator

from credal_exp.options import Options, Some, Text, option


def _known_encoding(name: str) -> str:
    try:
        b"x".decode(name, errors="ignore")
    except LookupError:
        raise ValueError(f"unknown encoding {name!r}; try cp1252, latin-1 or utf-16") from None
    return name


class ReadOptions(Options):
    """The options of users' files."""

    target: Text | None = option(None, "the class column of a file; null is the last")
    encoding: Annotated[Text, AfterValidator(_known_encoding)] | None = option(
        None, "the encoding of a text file, such as cp1252; null is UTF-8"
    )
    decimal: Literal["point", "comma"] | None = option(
        None, "the decimal mark of a file, point or comma; null reads it from the cells"
    )
    sheet: Text | None = option(None, "the sheet of a workbook that has several")
    categorical: Some[Text] = option([], "a file's columns to read as categories")
    ignore: Some[Text] = option([], "a file's columns to leave out")

    @property
    def codec(self) -> str:
        return self.encoding or "utf-8-sig"
