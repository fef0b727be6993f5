"""Where downloads, results and compiled code are kept, also where the home folder is read-only."""

import getpass
import os
import tempfile
from pathlib import Path

import platformdirs

from credal_exp.drafts import why_unwritable
from credal_exp.errors import UserError


def user_cache(kind: str) -> Path:
    """Return the user's folder for one kind of file, or a temporary one if it cannot be written."""
    folder = platformdirs.user_cache_path("credal-exp") / kind
    return _private_folder() / kind if why_unwritable(folder) else folder


def home_substitutes() -> dict[str, str]:
    """Return the environment that keeps libraries out of a home folder that they cannot write."""
    places: dict[str, str] = {}
    if why_unwritable(platformdirs.user_cache_path()):
        places |= {name: name.lower() for name in ("NUMBA_CACHE_DIR", "OPENML_CACHE_DIR")}
    config = platformdirs.user_config_path()
    if places or why_unwritable(config):
        places["MPLCONFIGDIR"] = "matplotlib"
    if not os.path.exists(config / "openml") and why_unwritable(config):
        places["XDG_CONFIG_HOME"] = "config"
    return {
        name: str(_private_folder() / place)
        for name, place in places.items()
        if name not in os.environ
    }


def _private_folder() -> Path:
    """Return a temporary folder that later runs find again, and no other user can put code in."""
    user = os.getuid() if hasattr(os, "getuid") else getpass.getuser()
    folder = Path(tempfile.gettempdir(), f"credal-exp-{user}")
    folder.mkdir(0o700, exist_ok=True)
    status = folder.lstat()
    if isinstance(user, int) and (status.st_uid != user or status.st_mode & 0o077):
        raise UserError(f"{folder} is open to other users; remove it, or set another TMPDIR")
    return folder
