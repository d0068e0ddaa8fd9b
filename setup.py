"""Compiles the compiler with mypyc when a wheel is built. An editable install, or GFXC_PURE=1, leaves it as Python."""

import os
import shlex
import shutil
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from setuptools import setup
from setuptools.command.build_ext import build_ext

COMPILED = ("target", "ir", "opt", "machine", "binary", "lower", "cost")
# By the start of the name. Resources is pickled, which mypyc does not allow a class with its kind of __init__.
LEFT_AS_PYTHON = ("__init__", "resources")
JOBS = min(os.cpu_count() or 1, 8)


class ParallelBuild(build_ext):
    """setuptools compiles one extension's files in turn, and nearly all of ours are in one."""

    def build_extensions(self):
        compile_in_turn = self.compiler.compile
        with ThreadPoolExecutor(JOBS) as pool:

            def compile_at_once(sources, *args, **settings):
                largest_first = sorted(sources, key=os.path.getsize, reverse=True)
                objects = pool.map(lambda source: compile_in_turn([source], *args, **settings), largest_first)
                return [path for paths in objects for path in paths]

            self.compiler.compile = compile_at_once
            self.parallel = JOBS
            super().build_extensions()


def can_compile():
    compiler = shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC") or "cc")[0]
    if shutil.which(compiler) and Path(sysconfig.get_path("include"), "Python.h").exists():
        return True
    print("warning: no C compiler or no Python headers, so gfxc stays uncompiled, which is slower", file=sys.stderr)
    return False


def extensions(scratch):
    from mypyc.build import mypycify

    sources = (path for folder in COMPILED for path in Path("src/gfxc", folder).rglob("*.py"))
    paths = sorted(str(path) for path in sources if not path.name.startswith(LEFT_AS_PYTHON))
    # What these import is checked by mypy proper, where the dependencies are installed.
    checks = ["--follow-imports=silent", "--ignore-missing-imports", f"--cache-dir={scratch}/mypy"]
    made = mypycify(
        checks + paths,
        opt_level="2",
        debug_level="0",
        multi_file=True,
        target_dir=f"{scratch}/c",
        group_name="gfxc",
    )
    for extension in made:  # so that calls between modules are direct
        extension.extra_compile_args = [*extension.extra_compile_args, "-fvisibility=hidden"]
    return made


# A fresh folder, since files left by an earlier build would end up in the wheel.
with tempfile.TemporaryDirectory() as scratch:
    if "bdist_wheel" not in sys.argv:
        setup()
    else:
        compiles = os.environ.get("GFXC_PURE") != "1" and can_compile()
        setup(
            ext_modules=extensions(scratch) if compiles else [],
            cmdclass={"build_ext": ParallelBuild},
            options={"build": {"build_base": scratch}},
        )
