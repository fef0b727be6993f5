"""What a user can say about how to read their files."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, StrictBool, field_validator

from credal_exp.options.base import Count, Location, Options, Some, Text, option
from credal_exp.schema.schema import MARKS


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
        None, "the decimal mark, point or comma, where a file's cells do not show it"
    )
    sheet: Text | None = option(None, "the sheet of a workbook that has several")
    header: Count | StrictBool | None = option(
        None, "the row number of a text file's or workbook's header, or false; null finds it"
    )
    dayfirst: bool | None = option(None, "whether the day comes first, where dates do not show it")
    categorical: Some[Text] = option([], "a file's columns to keep, and to read as categories")
    numeric: Some[Text] = option([], "a file's columns to keep, and to read as numbers or dates")
    text: Some[Text] = option([], "a file's columns to keep, and to read by their words")
    ignore: Some[Text] = option([], "a file's columns to leave out")
    unlabelled: Some[Text] | None = option(
        None, 'the labels that mean "no label", such as [NA]; [] makes them classes'
    )
    group: Text | None = option(
        None, "a file's column whose groups of rows are never on both sides of a split"
    )
    time: Text | None = option(
        None, "a file's column by which each split learns from earlier rows and scores later ones"
    )
    weight: Text | None = option(
        None, "a file's column that says what each row counts for, in fitting and in scores"
    )
    ordered: StrictBool | Some[Text] = option(
        False,
        "the classes as grades, such as [low,mid,high], or true if they are numbers: every set is "
        "then a range",
    )
    copies: Literal["apart", "natural"] | None = option(
        None,
        "whether a file's equal rows are copies, which stay on one side of each split (apart), or "
        "will come again in new rows (natural); null judges by how often chance would give them",
    )
    test: Location | None = option(
        None, "a file to score on, in place of the folds of a cross-validation on a file"
    )

    @field_validator("ordered", mode="before")
    @classmethod
    def _true_or_false(cls, given: Any) -> Any:
        """The key is taken as typed, for its labels' sake. Those may be numbers in a preset."""
        if isinstance(given, list):
            return [*map(str, given)]
        return {"true": True, "false": False, "none": False}.get(str(given).lower(), given)

    @property
    def mark(self) -> str | None:
        return MARKS[self.decimal]

    @property
    def codec(self) -> str:
        return self.encoding or "utf-8-sig"
