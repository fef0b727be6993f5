"""A user's rule, credal set or score. It gets the members, and whatever its parameters name."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from credal_exp.credal.arrays import Ints
from credal_exp.credal.hulls import EXTRAS, CentredMembers
from credal_exp.errors import blamed_on

ON_REQUEST: dict[str, Callable[[CentredMembers], Any]] = {
    "representative": lambda centred: centred.centre,
    "cost": lambda centred: centred.costs and centred.costs.matrix,
    "features": lambda centred: centred.extras["features"],
    "counts": lambda centred: centred.extras["counts"],
}


@dataclass(frozen=True)
class UsersFunction:
    """A function as it was `given`, or a callable object. If that has `fit`, a copy is `fitted`."""

    given: Any
    fitted: Any = None

    @classmethod
    def of(cls, given: Any) -> UsersFunction:
        """Wrap a function, a callable object, or a class of those."""
        return cls(given() if inspect.isclass(given) else given)

    def asks_for(self, name: str) -> bool:
        """Return whether it or its `fit` has such a parameter, which no preset has filled."""
        return name in self._of_call or name in self._of_fit

    @property
    def extras(self) -> tuple[str, ...]:
        """The `EXTRAS` that it asks for."""
        return tuple(filter(self.asks_for, EXTRAS))

    @property
    def needs_fit(self) -> bool:
        return self.fitted is None and hasattr(inspect.unwrap(self.given), "fit")

    def fitted_on(self, centred: CentredMembers, y: Ints) -> UsersFunction:
        """Return it, fitted on held-out members and their classes."""
        with blamed_on(self.given):
            fitted = deepcopy(inspect.unwrap(self.given))
            fitted.fit(centred.members.copy(), y.copy(), **_arguments(self._of_fit, centred))
        return replace(self, fitted=fitted)

    def __call__[Answer](
        self, centred: CentredMembers, check: Callable[[Any], Answer], alpha: float | None = None
    ) -> Answer:
        """Return its answer for some rows, after a `check`. It may change what it is given."""
        arguments = _arguments(self._of_call, centred)
        if "alpha" in self._of_call:
            arguments["alpha"] = alpha
        function = self.given if self.fitted is None else self.fitted
        with blamed_on(self.given):
            return check(function(centred.members.copy(), **arguments))

    @cached_property
    def _of_call(self) -> tuple[str, ...]:
        return _open_parameters(self.given)

    @cached_property
    def _of_fit(self) -> tuple[str, ...]:
        return _open_parameters(getattr(inspect.unwrap(self.given), "fit", None))


def _open_parameters(function: Any) -> tuple[str, ...]:
    """Return the parameters after the members."""
    with suppress(TypeError, ValueError):  # it is no function, or a compiled one
        _, *names = inspect.signature(function).parameters
        return tuple(name for name in names if name not in getattr(function, "keywords", {}))
    return ()


def _arguments(names: tuple[str, ...], centred: CentredMembers) -> dict[str, Any]:
    return {name: deepcopy(ON_REQUEST[name](centred)) for name in names if name in ON_REQUEST}
