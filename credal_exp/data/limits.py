"""The largest inputs that the command takes."""

from credal_exp.errors import UserError

LIMITS = {
    "bytes": 4_000_000_000,
    "rows": 10_000_000,
    "columns": 20_000,
    "classes": 1_000,
    "members": 10_000,
}
FEWEST_ROWS = 10


def check_limits(where: object, **amounts: int) -> None:
    """Refuse any amount that is past its limit."""
    for what, amount in amounts.items():
        if amount > LIMITS[what]:
            raise UserError(f"{where} has {amount:,} {what}; the limit is {LIMITS[what]:,}")
