"""Where Prong keeps what it has compiled."""

import os
from pathlib import Path


def cache_folder() -> Path:
    """`PRONG_CACHE_DIR`, or else the platform's cache folder for this user. It may not exist yet."""
    if chosen := os.environ.get("PRONG_CACHE_DIR"):
        return Path(chosen).expanduser()
    import platformdirs

    return platformdirs.user_cache_path("prong", appauthor=False)
