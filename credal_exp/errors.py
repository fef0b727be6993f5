"""The error that the command shows as one message, with no traceback."""


class UserError(ValueError):
    """Something that the user can mend: in the call, the data or the machine."""


def missing_extra(extra: str, purpose: str) -> UserError:
    """Return the error for an optional dependency that is not installed."""
    return UserError(
        f"{purpose} needs the {extra!r} extra. In the project's folder, run: "
        f"pip install '.[{extra}]'"
    )
