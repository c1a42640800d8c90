"""The options as the user typed them, for the commands that are suggested."""

from collections.abc import Callable, Iterator

import click
from click.core import ParameterSource


def is_typed(option: str) -> bool:
    return click.get_current_context().get_parameter_source(option) is ParameterSource.COMMANDLINE


def typed_options(is_wanted: Callable[[str], bool]) -> Iterator[str]:
    """`is_wanted` is given the name of each option's parameter."""
    context = click.get_current_context()
    for option in context.command.params:
        name = option.name or ""
        if isinstance(option, click.Option) and is_typed(name) and is_wanted(name):
            value = context.params[name]
            for item in value if option.multiple else [value]:
                yield from [option.opts[0]] if option.is_flag else [option.opts[0], str(item)]


def repeated(*names: str) -> list[str]:
    return list(typed_options(names.__contains__))
