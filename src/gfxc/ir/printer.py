"""Writes IR as text, in LLVM 23's spelling."""

from __future__ import annotations

from gfxc.ir import opcodes as ir
from gfxc.ir import types
from gfxc.ir.build import is_local
from gfxc.ir.print_values import Slots, attributes_text, constant_text, flags_text, mask_text, predicate_text
from gfxc.ir.quoting import name_text, quoted
from gfxc.ir.spelling import ORDERING_NAMES, RMW_NAMES, TAIL_KINDS, opcode_name, scope_name
from gfxc.ir.types import VOID, Type, type_text
from gfxc.ir.values import NO_ATTRIBUTES, Block, Call, Function, Global, GlobalVariable, Module, Value


def module_text(module: Module) -> str:
    """Text that reads back as the same module, less its debug information."""
    slots = Slots()
    lines: list[str] = []
    if module.data_layout:
        lines.append(f"target datalayout = {quoted(module.data_layout)}")
    if module.triple:
        lines.append(f"target triple = {quoted(module.triple)}")
    lines += [f"module asm {quoted(line)}" for line in module.assembly.splitlines()]
    lines += _type_definitions(module)
    lines += [_variable_text(variable, slots) for variable in module.variables]
    declared = sorted([function for function in module.functions if function.intrinsic], key=lambda f: f.name)
    for function in [function for function in module.functions if not function.intrinsic] + declared:
        lines += ["", *FunctionPrinter(function, slots).lines()]
    lines.append("")
    for name in sorted(module.named_metadata):
        nodes = [slots.metadata(node) for node in module.named_metadata[name].items if node and not node.kind]
        if nodes:
            lines.append(f"!{name} = !{{{', '.join(nodes)}}}")
    return "\n".join(lines + slots.definitions()).strip("\n") + "\n"


def _type_definitions(module: Module) -> list[str]:
    values: list[Value] = [*module.variables, *module.functions]
    for function in module.functions:
        values += function.arguments
        for block in function.body:
            values += block.instructions
    found: list[Type | None] = []
    while values:
        value = values.pop()
        found += [value.type, value.item_type]
        values += [operand for operand in value.args if operand.id < 0 and not isinstance(operand, Global)]
        if isinstance(value, Global):
            found.append(value.value_type)
        if isinstance(value, GlobalVariable) and value.initializer and not isinstance(value.initializer, Global):
            values.append(value.initializer)
        elif isinstance(value, Function):
            found += [argument.attributes.type for argument in value.arguments]
        elif isinstance(value, Call):
            found += [attributes.type for attributes in value.parameter_attributes or []]
    bodies: dict[str, str] = {}
    while found:
        type = found.pop()
        if type is not None and type.name not in bodies:
            found += type.fields
            if type.name:
                bodies[type.name] = types.struct_body_text(type) if type.sized or type.fields else "opaque"
    return [f"%{name_text(name)} = type {bodies[name]}" for name in sorted(bodies)]


def _prefix(value: Global, is_declaration: bool) -> str:
    text = "" if value.linkage == "external" and not is_declaration else value.linkage + " "
    if value.dso_local and not is_local(value) and value.visibility == "default":
        text += "dso_local "
    return text if value.visibility == "default" else f"{text}{value.visibility} "


def _space_text(value: Value) -> str:
    return f"addrspace({value.type.space})" if value.type.space else ""


def _joined(*parts: str) -> str:
    return " ".join([part for part in parts if part])


def _variable_text(variable: GlobalVariable, slots: Slots) -> str:
    initializer = variable.initializer
    text = f"@{name_text(variable.name)} = {_prefix(variable, initializer is None)}"
    type = type_text(variable.value_type)
    content = "" if initializer is None else constant_text(initializer)
    if variable.op == ir.ALIAS:
        return f"{text}alias {type}, {type_text(variable.type)} {content}"
    initialized = "externally_initialized" if variable.externally_initialized else ""
    text += _joined(_space_text(variable), initialized, "constant" if variable.is_constant else "global", type, content)
    if variable.section:
        text += f", section {quoted(variable.section)}"
    return f"{text}, align {variable.align}{slots.attachments(variable, ', ')}"


class FunctionPrinter:
    """Printers that share `slots` number metadata and attribute groups together."""

    def __init__(self, function: Function, slots: Slots | None = None) -> None:
        self.function = function
        self.slots = slots or Slots()
        self.names: dict[Value, str] = {}
        self.labels: dict[Block, str] = {}
        self._taken: dict[str, int] = {}
        self._unnamed_count = 0
        for argument in function.arguments:
            self.names[argument] = "%" + self._fresh(argument.name)
        for block in function.body:
            self.labels[block] = self._fresh(block.name)
            for value in block.instructions:
                if value.type.kind != VOID:
                    self.names[value] = "%" + self._fresh(value.name)

    def _fresh(self, name: str) -> str:
        """Passes copy names, so they need not be unique."""
        if not name:
            self._unnamed_count += 1
            return str(self._unnamed_count - 1)
        unique = name
        while unique in self._taken:
            self._taken[name] += 1
            unique = f"{name}.{self._taken[name]}"
        self._taken[unique] = 0
        return name_text(unique)

    def lines(self) -> list[str]:
        function = self.function
        if not function.body:
            return [f"declare{self.slots.attachments(function, ' ')} {self._header()}"]
        lines = [f"define {self._header()}{self.slots.attachments(function, ' ')} {{"]
        for block in function.body:
            if block.name or block is not function.body[0]:
                lines.append(self.labels[block] + ":")
            lines += ["  " + self.instruction(value) for value in block.instructions]
        return [*lines, "}"]

    def _header(self) -> str:
        function = self.function
        parameters = [type_text(type) for type in function.value_type.fields[1:]]
        for argument in function.arguments:
            name = self.names[argument] if function.body else ""
            parameters[argument.imm] = _joined(type_text(argument.type), attributes_text(argument.attributes), name)
        if function.value_type.vararg:
            parameters.append("...")
        return _prefix(function, False) + _joined(
            function.convention,
            attributes_text(function.result_attributes),
            type_text(function.result_type),
            f"@{name_text(function.name)}({', '.join(parameters)})",
            _space_text(function),
            self.slots.group(function.attributes),
            f"section {quoted(function.section)}" if function.section else "",
            f"align {function.align}" if function.align else "",
        )

    def operand(self, value: Value) -> str:
        """Without its type."""
        name = self.names.get(value)
        if name is not None:
            return name
        node = value.attached("")
        if node is not None:
            return self.slots.metadata(node)
        return "<badref>" if value.block is not None or value.op == ir.ARGUMENT else constant_text(value)

    def typed(self, value: Value) -> str:
        return f"{type_text(value.type)} {self.operand(value)}"

    def _label(self, block: Block) -> str:
        return "%" + self.labels.get(block, "<badref>")

    def instruction(self, value: Value) -> str:
        """Without indentation; only a switch takes several lines."""
        if isinstance(value, Call):
            text = self._call(value)
        else:
            atomic = "atomic" if value.op <= ir.STORE and value.ordering != ir.NOT_ATOMIC else ""
            text = _joined(opcode_name(value.op), atomic, flags_text(value.flags), self._operands(value))
        text += self.slots.attachments(value, ", ")
        return text if value.type.kind == VOID else f"{self.operand(value)} = {text}"

    def _operands(self, value: Value) -> str:
        op = value.op
        args = value.args
        if op <= ir.FREM or op == ir.ICMP or op == ir.FCMP:
            return _joined(predicate_text(value), f"{self.typed(args[0])}, {self.operand(args[1])}")
        if op == ir.PHI:
            inputs = [f"[ {self.operand(args[i])}, {self._label(value.blocks[i])} ]" for i in range(len(args))]
            return f"{type_text(value.type)} {', '.join(inputs)}"
        parts = [self.typed(operand) for operand in args]
        if ir.TRUNC <= op <= ir.ADDRSPACECAST:
            return f"{parts[0]} to {type_text(value.type)}"
        if ir.ALLOCA <= op <= ir.FENCE:
            return self._memory(value, parts)
        targets = ["label " + self._label(block) for block in value.blocks]
        if op == ir.SWITCH:
            cases = [f"\n    {parts[index]}, {targets[index]}" for index in range(1, len(parts))]
            return f"{parts[0]}, {targets[0]} [{''.join(cases)}\n  ]"
        if op == ir.RET and not args:
            return "void"
        if op == ir.SHUFFLEVECTOR:
            parts.append(mask_text(value.indices))
        elif op == ir.VA_ARG:
            parts.append(type_text(value.type))
        elif value.item_type is not None:
            parts.insert(0, type_text(value.item_type))
        else:
            parts += [str(index) for index in value.indices]
        return ", ".join(parts + targets)

    def _memory(self, value: Value, parts: list[str]) -> str:
        op = value.op
        if op == ir.ALLOCA:
            assert value.item_type is not None
            parts = [type_text(value.item_type)] + ([] if parts == ["i32 1"] else parts) + [f"align {value.align}"]
            return ", ".join(parts + [_space_text(value)] if value.type.space else parts)
        if op == ir.LOAD:
            parts.insert(0, type_text(value.type))
        text = _joined(
            RMW_NAMES[value.imm] if op == ir.ATOMICRMW else "",
            ", ".join(parts),
            f'syncscope("{scope_name(value.scope)}")' if value.scope != ir.SYSTEM else "",
            ORDERING_NAMES[value.ordering] if value.ordering != ir.NOT_ATOMIC else "",
            ORDERING_NAMES[value.imm] if op == ir.CMPXCHG else "",
        )
        return text if op == ir.FENCE else f"{text}, align {value.align}"

    def _call(self, call: Call) -> str:
        arguments: list[str] = []
        for index, argument in enumerate(call.args[:-1]):
            attributes = NO_ATTRIBUTES if call.parameter_attributes is None else call.parameter_attributes[index]
            arguments.append(_joined(type_text(argument.type), attributes_text(attributes), self.operand(argument)))
        return _joined(
            "".join([name for name, flag in TAIL_KINDS.items() if call.flags & flag]),
            "call",
            flags_text(call.flags),
            call.convention,
            attributes_text(call.result_attributes),
            _space_text(call.args[-1]),
            type_text(call.item_type or call.type),
            f"{self.operand(call.args[-1])}({', '.join(arguments)})",
            self.slots.group(call.attributes),
        )
