"""The units of work behind a command line, for scripts that time or extend them."""

from credal_exp.command.composing import request
from credal_exp.command.jobs import planned
from credal_exp.run.units import Unit


def units_of(*overrides: str) -> list[Unit]:
    (call,) = request(overrides).calls
    return list(planned(call).plan.units)
