"""The format versions of what users keep: snapshots, surfaces and models."""

from volflow.core.errors import InputError


def require_readable(path: object, version: int, newest: int) -> None:
    if version > newest:
        raise InputError(
            f"{path} has format version {version}, from a later release; upgrade volflow to read it"
        )
