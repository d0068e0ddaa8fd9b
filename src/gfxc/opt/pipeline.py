"""The passes from IR as it was read to IR as instruction selection takes it.

After `prepare_module`, internal functions that nothing names are gone, and in each defined function:
- No operand is a constant expression, or an alias that cannot be overridden.
- Allocas are in address space 5. With optimisation, those that are only loaded and stored are values, and small
  ones with variable indices are vectors.
- No call is to memcpy, memmove, memset, a masked access, or an intrinsic of `hints` or `composites`.
- Variable arguments are a pointer: see `variadic`.
- Maths that takes a routine is inlined, and no intrinsic is constrained: see `routines`.
- Each atomicrmw and cmpxchg is one instruction, which `atomics.atomic_instruction` names. No atomic is private.
- Calls to alwaysinline functions are inlined, unless they recurse. With optimisation so are others where that pays.
- With optimisation, flat pointers have their real address space where it is known, and short arms of branches
  are selects.
- The contract in `shape`'s docstring holds.

One survey of a function decides which passes run, so input that is already optimised pays for little else.
"""

from __future__ import annotations

from typing import Final

from gfxc.errors import Error
from gfxc.ir.upgrade import IntrinsicCalls
from gfxc.ir.values import Function, Module
from gfxc.opt import survey as finds
from gfxc.opt.allocas import promote_allocas
from gfxc.opt.atomics import expand_atomics
from gfxc.opt.calls import CallGraph
from gfxc.opt.composites import expand_composites
from gfxc.opt.constants import expand_constant_expressions, make_allocas_private
from gfxc.opt.constructors import add_constructor_kernels
from gfxc.opt.effects import remove_dead_code
from gfxc.opt.frames import share_allocas
from gfxc.opt.hints import answer_queries, drop_hints
from gfxc.opt.inline import inline_calls
from gfxc.opt.loops import loops_of
from gfxc.opt.masked import expand_masked
from gfxc.opt.memory import forward_memory, hoist_loads, remove_dead_stores
from gfxc.opt.offsets import regroup_addresses
from gfxc.opt.rotate import rotate_loops
from gfxc.opt.routines import expand_routines
from gfxc.opt.selects import branches_to_selects
from gfxc.opt.shape import shape_cfg
from gfxc.opt.simplify import simplify
from gfxc.opt.sink import sink
from gfxc.opt.spaces import infer_address_spaces
from gfxc.opt.survey import Survey
from gfxc.opt.transfers import expand_transfers
from gfxc.opt.unroll import unroll_loops
from gfxc.opt.variadic import expand_variadic
from gfxc.target.processors import Target

_MOST_ROUNDS: Final = 4  # of passes that make work for each other


def prepare_module(module: Module, target: Target, opt_level: int, fast_math: bool = False) -> None:
    add_constructor_kernels(module)
    graph = CallGraph(module)
    graph.eager = opt_level > 0
    for function in graph.needed_functions():
        try:
            _optimise(function, graph, opt_level)
        except Error as error:
            raise module.placed(error, function.position) from None
        graph.note_prepared(function)
    graph.drop_unneeded()
    intrinsics = IntrinsicCalls(module)
    intrinsics.declared = {function.name: function for function in module.functions if function.intrinsic}
    # These wait until nothing more is inlined, since a caller may know more about the pointers and lengths.
    for function in module.functions.copy():
        try:
            if function.body:
                _finish(function, graph.surveys[function], target, intrinsics, opt_level, fast_math)
        except Error as error:
            raise module.placed(error, function.position) from None


def _finish(
    function: Function, survey: Survey, target: Target, intrinsics: IntrinsicCalls, opt_level: int, fast_math: bool
) -> None:
    if survey.has(finds.HAS_COMPOSITE):
        expand_composites(function, intrinsics)
    if survey.has(finds.HAS_ROUTINE):
        expand_routines(function, intrinsics, fast_math)
        shape_cfg(function)
    _expand_late(function, survey, target, intrinsics)
    if opt_level > 0:
        regroup_addresses(function, target.has("global"))
        sink(function, False)
        if survey.has(finds.HAS_ALLOCA):
            share_allocas(function)
    function.number()


def _optimise(function: Function, graph: CallGraph, opt_level: int) -> None:
    survey = graph.surveys[function]
    if survey.has(finds.HAS_EXPRESSION):
        expand_constant_expressions(function)
    if survey.has(finds.HAS_VARIADIC):
        expand_variadic(function, graph.module)
        survey = graph.surveys[function] = Survey(function)
    if survey.has(finds.HAS_HINT):
        drop_hints(function)
    if survey.has(finds.HAS_FLAT_ALLOCA):
        make_allocas_private(function)
    is_raw = not graph.module.data_layout  # LLVM's optimiser always writes one
    if any(callee in graph.inlinable for callee in survey.functions) and inline_calls(function, graph.choose):
        survey = graph.surveys[function] = Survey(function)
        is_raw = True
    if survey.has(finds.HAS_MASKED):
        expand_masked(function, graph.module)
    if survey.has(finds.HAS_TRANSFER):
        expand_transfers(function, False)
    shape_cfg(function)
    if survey.has(finds.HAS_KNOWN_LOAD):
        _clean(function)  # even at -O0: a library's branches for other processors could not be compiled
    if opt_level == 0:
        return
    if survey.has(finds.HAS_ALLOCA) and _promote(function, False):
        is_raw = True
    if survey.has(finds.HAS_FLAT_ACCESS):
        infer_address_spaces(function)
    if is_raw:
        _improve(function, survey, opt_level)
    if survey.has(finds.HAS_ALLOCA) and _promote(function, True):
        infer_address_spaces(function)
    if branches_to_selects(function):
        shape_cfg(function)


def _promote(function: Function, with_vectors: bool) -> bool:
    """A promoted alloca may have held the address of another."""
    rounds = 0
    while rounds < _MOST_ROUNDS and promote_allocas(function, with_vectors):
        shape_cfg(function)
        rounds += 1
    return rounds > 0


def _improve(function: Function, survey: Survey, opt_level: int) -> None:
    """What a front end's optimiser would have done."""
    _clean(function)
    if loops_of(function):
        sink(function, True)
        if rotate_loops(function):
            shape_cfg(function)
            _clean(function)
        hoist_loads(function)
    for _ in range(_MOST_ROUNDS if opt_level > 1 else 0):
        if not unroll_loops(function, False):
            break
        shape_cfg(function)
        _clean(function)
        if survey.has(finds.HAS_ALLOCA) and _promote(function, False):
            _clean(function)
    if opt_level > 1 and unroll_loops(function, True):
        shape_cfg(function)
        _clean(function)
    remove_dead_stores(function)


def _clean(function: Function) -> None:
    for _ in range(_MOST_ROUNDS):
        decided = simplify(function)
        forwarded = forward_memory(function)
        remove_dead_code(function)
        flattened = branches_to_selects(function)
        shape_cfg(function)
        if not (decided or forwarded or flattened):
            break


def _expand_late(function: Function, survey: Survey, target: Target, intrinsics: IntrinsicCalls) -> None:
    if survey.has(finds.HAS_QUERY):
        answer_queries(function)
    if survey.has(finds.HAS_TRANSFER):
        expand_transfers(function, True)
    if survey.has(finds.HAS_ATOMIC):
        expand_atomics(function, target, intrinsics)
    if survey.has(finds.HAS_QUERY | finds.HAS_TRANSFER | finds.HAS_ATOMIC):
        shape_cfg(function)
