"""Reports that explain compiled code."""

import sys
from types import ModuleType
from typing import Any


class _Package(ModuleType):
    """Importing a module from here binds `gfxc.report` to the package, which then stands in for the function."""

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        from gfxc.report.api import report

        return report(*args, **keywords)


sys.modules[__name__].__class__ = _Package
