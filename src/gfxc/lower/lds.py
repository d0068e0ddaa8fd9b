"""Addresses of LDS variables.

A function has one body for all kernels, so the variables that functions use come first, at the same addresses in
every kernel of their group. Variables of no size stand for the dynamic LDS, which follows the rest.
GDS variables have one address in the whole module.
"""

from __future__ import annotations

from gfxc.ir import opcodes as ir
from gfxc.ir.types import LOCAL, REGION, align_up
from gfxc.ir.values import GlobalVariable, Module, Value
from gfxc.lower.survey import Survey


class LdsLayout:
    def __init__(self) -> None:
        self.addresses: dict[Value, int] = {}
        self.size = 0
        self.dynamic: list[GlobalVariable] = []
        self.gds_size = 0

    def copy(self) -> LdsLayout:
        other = LdsLayout()
        other.addresses = self.addresses.copy()
        other.size = self.size
        other.dynamic = self.dynamic.copy()
        return other

    def add(self, module: Module, variables: list[GlobalVariable]) -> None:
        for variable in sorted(variables, key=_loosest_last):
            initializer = variable.initializer
            if initializer is not None and initializer.op != ir.UNDEF and initializer.op != ir.POISON:
                memory = "GDS" if variable.type.space == REGION else "LDS"
                message = f"@{variable.name} is in {memory}, which cannot have an initial value"
                raise module.error(variable.position, message)
            if variable in self.addresses:
                continue
            self.addresses[variable] = align_up(self.size, _align(variable))
            if variable.value_type.size:
                self.size = self.addresses[variable] + variable.value_type.size
            else:
                self.dynamic.append(variable)

    def place_dynamic(self, least: int) -> None:
        """The runtime puts dynamic LDS right after the size that the kernel declares."""
        self.size = max(self.size, least)
        if self.dynamic:
            self.size = align_up(self.size, max([_align(variable) for variable in self.dynamic]))
        for variable in self.dynamic:
            self.addresses[variable] = self.size


def _align(variable: GlobalVariable) -> int:
    """Arrays get the alignment that the widest access wants."""
    size = variable.value_type.size
    return max(variable.align or variable.value_type.align, min(size & -size, 16))


def _loosest_last(variable: GlobalVariable) -> int:
    return -_align(variable)


def lay_out_lds(module: Module, surveys: list[Survey]) -> list[LdsLayout]:
    """One for each function."""
    layouts: dict[Survey, LdsLayout] = {}
    for group in _groups(surveys):
        _lay_out_group(module, group, layouts)
    gds = LdsLayout()
    gds.add(module, [each for each in module.variables if each.type.space == REGION and each.op != ir.ALIAS])
    for layout in layouts.values():
        layout.addresses.update(gds.addresses)
        layout.gds_size = gds.size
    return [layouts[survey] for survey in surveys]


def _lay_out_group(module: Module, group: list[Survey], layouts: dict[Survey, LdsLayout]) -> None:
    shared = LdsLayout()
    for survey in group:
        if not survey.function.is_kernel:
            shared.add(module, survey.lds_variables)
            layouts[survey] = shared
    for survey in group:
        if survey.function.is_kernel:
            layouts[survey] = shared.copy()
            layouts[survey].add(module, survey.lds_variables)
    members = [layouts[survey] for survey in group]
    for layout in members:
        layout.place_dynamic(0)
    if shared.dynamic:  # functions that use it need it at one address in all their kernels
        common = max([layout.size for layout in members])
        for layout in members:
            common = align_up(common, max([_align(variable) for variable in layout.dynamic]))
        for layout in members:
            layout.place_dynamic(common)


def common_addresses(module: Module, layouts: list[LdsLayout]) -> dict[Value, int]:
    """For initializers, which all kernels share. It is -1 for a variable that they place differently."""
    common: dict[Value, int] = {}
    for layout in dict.fromkeys(layouts):
        for variable, address in layout.addresses.items():
            if common.setdefault(variable, address) != address:
                common[variable] = -1
    for variable in module.variables:
        if variable.type.space == LOCAL and variable.op != ir.ALIAS:
            common.setdefault(variable, 0)  # no code names it, so it has no room
    return common


def _groups(surveys: list[Survey]) -> list[list[Survey]]:
    """Those that must agree on addresses: a function that uses LDS, its callers, and others with the same variables."""
    reach = _reach_shared(surveys)
    groups = [[survey] for survey in surveys if survey.function not in reach]
    reaching = [survey for survey in surveys if survey.function in reach]
    if any([_calls_out(survey) for survey in reaching]):
        return groups + [reaching]
    shared = {variable for survey in reaching if not survey.function.is_kernel for variable in survey.lds_variables}
    neighbours: dict[Value, list[Value]] = {}
    for survey in reaching:
        used: list[Value] = [callee for callee in survey.callees if callee in reach]
        used.extend([variable for variable in survey.lds_variables if variable in shared])
        for other in used:
            neighbours.setdefault(survey.function, []).append(other)
            neighbours.setdefault(other, []).append(survey.function)
    numbers: dict[Value, int] = {}
    for survey in reaching:
        if survey.function not in numbers:
            work: list[Value] = [survey.function]
            while work:
                member = work.pop()
                if member not in numbers:
                    numbers[member] = len(groups)
                    work.extend(neighbours[member])
            groups.append([])
        groups[numbers[survey.function]].append(survey)
    return groups


def _calls_out(survey: Survey) -> bool:
    """Whether any function at all may run."""
    return survey.calls_unknown or any([not callee.body for callee in survey.callees])


def _reach_shared(surveys: list[Survey]) -> set[Value]:
    """The functions and kernels that may run code which uses the shared variables."""
    callers: dict[Value, list[Value]] = {}
    work: list[Value] = []
    for survey in surveys:
        for callee in survey.callees:
            callers.setdefault(callee, []).append(survey.function)
        if _calls_out(survey) or (survey.lds_variables and not survey.function.is_kernel):
            work.append(survey.function)
    reach = set(work)
    while work:
        for caller in callers.get(work.pop(), []):
            if caller not in reach:
                reach.add(caller)
                work.append(caller)
    return reach
