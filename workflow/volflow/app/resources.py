"""What a job asks of a cluster."""

from collections.abc import Callable


def memory(megabytes: int) -> Callable[..., int]:
    """So much at first, and twice as much on each retry."""

    def of_attempt(wildcards: object, attempt: int) -> int:
        return megabytes << (attempt - 1)

    return of_attempt
