"""Compiling many modules at once, where one failure costs only its own result."""

from __future__ import annotations

import copy
import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from functools import partial
from typing import Any, Generic, TypeVar

from gfxc import api
from gfxc.errors import Error, as_error, wants_traceback

T = TypeVar("T")

_REDRAW_SECONDS = 0.1
_MOST_WINDOWS_WORKERS = 61  # ProcessPoolExecutor refuses more


def compile_many(
    sources: Iterable[str | bytes | Mapping[str, Any]],
    *,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
    **options: Any,
) -> list[api.Code | Error]:
    """Compile each module by itself. For each, in order, the result is its `Code` or the `Error` that refused it.

    A source is a module, or a dict of `gfxc.compile`'s arguments, which win over the shared `options`.
    The work goes to `executor`, which is left running, or else to `jobs` processes (default: one for each core).
    With `progress`, a bar is shown if standard error is a terminal.
    """
    if isinstance(sources, (str, bytes, Mapping)):
        raise TypeError("sources must be a list of modules")
    if jobs is not None and (executor is not None or jobs < 0):
        raise ValueError("jobs must be a number of processes, and does not go with an executor")
    if "link" in options:
        options["link"] = api.named_modules(options["link"])  # it may be an iterator
    tasks = []
    for number, source in enumerate(sources):
        own = source if isinstance(source, Mapping) else {"source": source}
        arguments = {"file": f"<input {number}>", **options, **own}
        unknown = arguments.keys() - {"source", *(api.compile.__kwdefaults__ or ())}
        if unknown or "source" not in arguments:
            raise TypeError(f"there is no option {min(unknown)!r}" if unknown else f"input {number} has no 'source'")
        tasks.append(Task(arguments["file"], partial(_finished_code, **arguments)))
    return run_tasks(tasks, jobs, executor, progress)


def _finished_code(source: str | bytes, **options: Any) -> api.Code:
    """A copy has all its forms, so the worker makes them, and is rid of the machine IR."""
    try:
        api.check_source(source)
    except TypeError as wrong:
        raise Error(str(wrong), options["file"]) from None
    return copy.copy(api.compile(source, **options))


class Task(Generic[T]):
    """The work on one file. It returns its failure, since executors differ in what they do with a raised one."""

    def __init__(self, file: str, work: Callable[[], T]) -> None:
        self.file = file
        self.work = work

    def __call__(self) -> T | Error:
        try:
            return self.work()
        except Exception as fault:
            return as_error(fault, self.file)


def run_tasks(
    tasks: Sequence[Task[T]], jobs: int | None, executor: Executor | None = None, progress: bool = True
) -> list[T | Error]:
    results: dict[int, T | Error] = {}
    workers = min(jobs or _cores(), len(tasks))
    with _progress_bar(len(tasks), progress) as advance:

        def record(number: int, result: T | Error) -> None:
            results[number] = result
            advance()

        numbered = dict(enumerate(tasks))
        if executor is not None:
            for number, cause in _run_on(executor, numbered, record).items():
                record(number, _lost(tasks[number], cause))
        elif workers > 1 and not multiprocessing.current_process().daemon:  # a daemon may have no children
            _run_in_processes(workers, numbered, record)
        else:
            for number, task in numbered.items():
                record(number, task())
    return [results[number] for number in range(len(tasks))]


def _run_on(
    executor: Executor, tasks: Mapping[int, Task[T]], record: Callable[[int, T | Error], None]
) -> dict[int, BaseException]:
    """Returns the tasks that the executor lost, in order, with the causes."""
    futures: dict[Future[T | Error], int] = {}
    lost: dict[int, BaseException] = {}
    try:
        for number, task in tasks.items():
            try:
                futures[executor.submit(task)] = number
            except BrokenExecutor as cause:
                lost[number] = cause
        for future in as_completed(futures):
            try:
                result = future.result()
            except Exception as cause:
                lost[futures[future]] = cause
            else:
                record(futures[future], result)
    finally:
        # Ours cancels its own: in Python 3.11, one that Ctrl-C breaks prints a traceback if others have.
        for future in () if isinstance(executor, _Pool) else futures:
            future.cancel()
    return dict(sorted(lost.items()))


def _run_in_processes(workers: int, tasks: Mapping[int, Task[T]], record: Callable[[int, T | Error], None]) -> None:
    """A worker that dies, as when memory runs out, breaks its pool. Then the tasks that had started run alone."""
    while tasks:
        with _Pool(workers) as pool:
            lost = list(_run_on(pool, tasks, record))
        for number in lost[:workers]:
            with _Pool(1) as pool:
                for cause in _run_on(pool, {number: tasks[number]}, record).values():
                    record(number, _lost(tasks[number], cause))
        tasks = {number: tasks[number] for number in lost[workers:]}


def _lost(task: Task[T], cause: BaseException) -> Error:
    if wants_traceback() and not isinstance(cause, BrokenExecutor):
        raise cause
    return Error(f"no result came from the worker: {cause!r}", task.file)


class _Pool(ProcessPoolExecutor):
    def __init__(self, workers: int) -> None:
        most = _MOST_WINDOWS_WORKERS if sys.platform == "win32" else workers
        super().__init__(min(workers, most), initializer=_start_worker)

    def __exit__(self, *raised: object) -> None:
        self.shutdown(cancel_futures=True)


def _start_worker() -> None:
    gc.freeze()  # what a fork inherits would be copied by the first collection
    gc.enable()
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C is for the parent to report
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """Otherwise the workers of a killed process wait for ever."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def _progress_bar(total: int, wanted: bool) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each task."""
    if not (wanted and total > 1 and sys.stderr is not None and sys.stderr.isatty()):
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    # No thread draws it, since a fork would copy the locks that the thread holds.
    bar = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    row = bar.add_task("Compiling", total=total)
    drawn = 0.0

    def advance() -> None:
        nonlocal drawn
        bar.advance(row)
        if time.monotonic() - drawn >= _REDRAW_SECONDS:
            drawn = time.monotonic()
            bar.refresh()

    with bar:
        yield advance
