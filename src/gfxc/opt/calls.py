"""The call graph: which functions are needed, in which order to prepare them, and which calls to inline."""

from __future__ import annotations

from typing import Final

from gfxc.ir import opcodes as ir
from gfxc.ir.limits import MAX_EXPANSION
from gfxc.ir.types import PRIVATE
from gfxc.ir.values import Call, Function, Global, Module, Value
from gfxc.opt.addresses import is_step
from gfxc.opt.constants import may_be_overridden
from gfxc.opt.inline import can_inline, signatures_agree
from gfxc.opt.survey import Survey

# In IR instructions. A call saves and moves registers, and makes its kernel assume the worst about them.
_SMALL: Final = 300
_SMALL_WITH_STACK_ARGUMENT: Final = 1500  # inlining may turn the caller's memory into registers
_MOST_GROWTH: Final = 30_000  # of one caller, from callees that also stay as they are
_MOST_FORCED_GROWTH: Final = MAX_EXPANSION // 2
_GROWTH_FACTOR: Final = 32  # of the whole module, beyond one caller's most: nested calls could double it at each level
_DISCARDABLE: Final = ("internal", "private", "linkonce", "linkonce_odr", "available_externally")


def _is_discardable(function: Function) -> bool:
    return function.linkage in _DISCARDABLE and not function.is_kernel


def named_by_data(module: Module, constants: list[Value]) -> list[Function]:
    """The functions whose addresses are in the module's initializers or in these other constants."""
    found: list[Function] = []
    work = constants + [variable.initializer for variable in module.variables if variable.initializer is not None]
    while work:
        constant = work.pop()
        if isinstance(constant, Function):
            if constant.body:
                found.append(constant)
        elif not isinstance(constant, Global):
            work.extend(constant.args)
    return found


class CallGraph:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.surveys: dict[Function, Survey] = {}
        self.mentions: dict[Function, int] = {}  # a root has one from outside
        self.inlinable: set[Function] = set()
        self.growth = 0  # of the caller at hand
        self.eager = True  # else only alwaysinline counts
        defined = [function for function in module.functions if function.body]
        self.room = _MOST_FORCED_GROWTH + _GROWTH_FACTOR * sum([function.value_count for function in defined])
        self.roots = [function for function in defined if not _is_discardable(function)]
        if len(self.roots) != len(defined) or len(defined) > 1:
            self.roots.extend(named_by_data(module, []))

    def needed_functions(self) -> list[Function]:
        """Callees before their callers, but for recursion. Each has been surveyed."""
        self.mentions = {}
        order: list[Function] = []
        stack = [(root, False) for root in reversed(self.roots)]
        while stack:
            function, finished = stack.pop()
            if finished:
                order.append(function)
                continue
            self.mentions[function] = self.mentions.get(function, 0) + 1
            if self.mentions[function] == 1:
                if function not in self.surveys:
                    self.surveys[function] = Survey(function)
                stack.append((function, True))
                stack.extend([(callee, False) for callee in self.surveys[function].functions])
        return order

    def note_prepared(self, function: Function) -> None:
        """From now on the function may be inlined."""
        self.growth = 0
        if self.surveys[function].functions:
            self.surveys[function] = Survey(function)
        is_called = self.mentions[function] > 1 or _is_discardable(function)
        if is_called and not function.is_kernel and not may_be_overridden(function):
            if function not in self.surveys[function].functions and can_inline(function):
                self.inlinable.add(function)

    def choose(self, call: Call) -> Function | None:
        """The function to inline at this call, if any."""
        callee = call.args[-1]
        if not isinstance(callee, Function) or callee not in self.inlinable or not signatures_agree(call, callee):
            return None
        forced = callee.attributes.has("alwaysinline")
        if call.attributes.has("noinline") or callee.attributes.has("noinline") or not (forced or self.eager):
            return None
        size = callee.value_count
        if forced or (self.mentions[callee] == 1 and _is_discardable(callee)):
            limit = _MOST_FORCED_GROWTH
        elif size <= _SMALL or (size <= _SMALL_WITH_STACK_ARGUMENT and any(_is_on_stack(arg) for arg in call.args)):
            limit = _MOST_GROWTH
        else:
            return None
        if self.growth + size > limit or size > self.room:
            return None
        self.room -= size
        self.growth += size
        return callee

    def drop_unneeded(self) -> None:
        self.needed_functions()
        self.module.functions = [
            function for function in self.module.functions if not function.body or function in self.mentions
        ]


def _is_on_stack(pointer: Value) -> bool:
    if pointer.op == ir.ADDRSPACECAST or pointer.op == ir.GEP:
        pointer = pointer.args[0]
    return pointer.type.space == PRIVATE or (is_step(pointer) and pointer.args[0].type.space == PRIVATE)
