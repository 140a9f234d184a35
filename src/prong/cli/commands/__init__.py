"""The sub-commands of `prong`, one to a module. `cli` declares their options."""

from importlib import metadata


class CommandError(Exception):
    """A fault in what the user asked for. It is shown as one line, with exit status 2."""


def version_of(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "(not installed)"


def reason_of(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
