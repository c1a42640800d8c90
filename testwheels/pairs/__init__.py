"""For every rule, a faulty input and a clean look-alike that differs only in the fault."""

from importlib import import_module
from pkgutil import iter_modules

from testwheels.pairs.pair import PAIRS

__all__ = ["PAIRS"]

# Importing a module declares its pairs.
for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
