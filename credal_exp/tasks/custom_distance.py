"""A user's distance, named as `module:function`."""

import hashlib
import inspect
import sys
from importlib import import_module
from pathlib import Path

import cloudpickle
import numpy as np

from credal_exp.credal import convex
from credal_exp.credal.distances import Convex
from credal_exp.errors import UserError


def import_distance(name: str) -> Convex:
    """Import the function from the current folder or the Python path, and try it out."""
    module_name, _, function_name = name.partition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        module = import_module(module_name.removesuffix(".py"))
        function = getattr(module, function_name)
        convex.check_expression(function, 3)
        points = np.random.default_rng(0).dirichlet(np.ones(3), (1, 8))
        # Its values reveal a change that the module's text does not, such as one in a helper.
        sample = convex.values(function, points[:, 0], points)
        source = inspect.getsource(module)
    except Exception as error:  # it is the user's own code
        raise UserError(
            f"distance={name} cannot be used: {type(error).__name__}: {error}. It must be a "
            "function of (p, z) that returns a convex cvxpy expression; see docs/extending.md"
        ) from error
    cloudpickle.register_pickle_by_value(module)  # a cluster's workers do not have the file
    return Convex(function, hashlib.sha256(source.encode() + sample.tobytes()).hexdigest())
