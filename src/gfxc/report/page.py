"""A report as one HTML page, and results as a notebook shows them."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache

import jinja2
from markupsafe import Markup

from gfxc.binary.resources import Resources
from gfxc.report import tables
from gfxc.report.model import Build
from gfxc.report.plot import plot


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gfxc.report"),
        autoescape=True,
        finalize=lambda value: tables.shown(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(shown=tables.shown, clipped=tables.clipped)
    return environment


def page(build: Build, other: Build | None) -> str:
    return _templates().get_template("page.html").render(build=build, other=other, words=tables, plot=plot)


def framed(html: str) -> str:
    """A frame keeps the page's styles and script apart from the notebook's."""
    frame = '<iframe sandbox="allow-scripts" style="width:100%;height:720px;border:0" srcdoc="{}"></iframe>'
    return str(Markup(frame).format(html))


def kernel_table(target: str, kernels: Mapping[str, Resources]) -> str:
    return _templates().get_template("kernels.html").render(target=target, kernels=kernels)
