"""The error that the command shows as one message, with no traceback."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any


class UserError(ValueError):
    """Something that the user can mend: in the call, the data, their own code or the machine."""


def missing_extra(extra: str, purpose: str) -> UserError:
    """Return the error for an optional dependency that is not installed."""
    return UserError(
        f"{purpose} needs the {extra!r} extra. In the project's folder, run: "
        f"pip install '.[{extra}]'"
    )


def blamed_on(method: Any) -> AbstractContextManager[None]:
    """Return a block for calling a method and checking its answer.

    If the command loaded the method from a user's file, any error in the block is reported as that
    method's. In a program, errors stay as they are.
    """
    return getattr(method, "blamed", nullcontext)()
