"""The library's messages in the command's words.

The library names an option in backticks, as Python spells it: `cuts=[30, 60]`, or `cuts=` alone. The command shows
--cuts 30,60 and --cuts.
"""

import ast
import logging
import re
from typing import Any

OPTION = re.compile(r"`([a-z_]+)=([^`]*)`")
# The options whose flag is not their name with hyphens.
FLAGS = {"columns": "--column", "from_model": "--from", "output": "-o", "n": "-n"}


def as_flags(message: str) -> str:
    """The message, with each option spelt as it is on the command line."""
    return OPTION.sub(_flag, message)


def _flag(option: re.Match[str]) -> str:
    name, source = option.groups()
    flag = FLAGS.get(name, "--" + name.replace("_", "-"))
    try:
        value = ast.literal_eval(source)
    except (SyntaxError, ValueError):  # no value, or a placeholder such as LOW,HIGH
        return f"{flag} {source}".strip()
    if value is True:
        return flag
    if isinstance(value, dict):
        return " ".join(f"{flag} {_quoted(f'{key}={_listed(part)}')}" for key, part in value.items())
    return f"{flag} {_quoted(_listed(value))}"


def _listed(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _quoted(argument: str) -> str:
    """In double quotes, which every shell reads, where the argument needs any."""
    return argument if re.fullmatch(r"[\w.,=:/+-]+", argument) else f'"{argument}"'


class FlagFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return as_flags(super().format(record))
