"""What had to be assumed to give a quote its stamp."""

from enum import IntFlag


class Dating(IntFlag):
    STATED = 0
    NO_TIME = 1
    LATEST_TRADE = 2
    FILE_NAME = 4
    DATE_ORDER = 8
