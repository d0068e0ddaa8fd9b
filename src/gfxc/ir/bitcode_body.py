"""Reads a function's body from bitcode."""

from __future__ import annotations

from typing import Final, final

from gfxc.errors import Error
from gfxc.ir import build, types
from gfxc.ir import opcodes as ir
from gfxc.ir.bitcode_attributes import AttributeTable
from gfxc.ir.bitcode_metadata import MetadataTable, fill_location
from gfxc.ir.bitcode_values import ValueTable, binary, cast, compare, decode_flags
from gfxc.ir.bitstream import END_OF_BLOCK, NEW_BLOCK, Bitstream, corrupt, signed, text
from gfxc.ir.spelling import RMW_NAMES, convention_name
from gfxc.ir.types import VOID, VOID_TYPE, Type
from gfxc.ir.upgrade import IntrinsicCalls
from gfxc.ir.values import NO_VALUES, Block, Call, Function, Metadata, Module, Value, metadata_value

CONSTANTS_BLOCK: Final = 11
METADATA_BLOCK: Final = 15
_NAMES_BLOCK: Final = 14
_ATTACHMENTS_BLOCK: Final = 16
_BLOCK_NAME: Final = 2

_BLOCK_COUNT: Final = 1
_BINARY: Final = 2
_CAST: Final = 3
_EXTRACTELEMENT: Final = 6
_INSERTELEMENT: Final = 7
_SHUFFLEVECTOR: Final = 8
_RET: Final = 10
_BR: Final = 11
_SWITCH: Final = 12
_INVOKE: Final = 13
_UNREACHABLE: Final = 15
_PHI: Final = 16
_ALLOCA: Final = 19
_LOAD: Final = 20
_VA_ARG: Final = 23
_EXTRACTVALUE: Final = 26
_INSERTVALUE: Final = 27
_COMPARE: Final = 28
_SELECT: Final = 29
_SAME_LOCATION: Final = 33
_CALL: Final = 34
_LOCATION: Final = 35
_FENCE: Final = 36
_RESUME: Final = 39
_ATOMIC_LOAD: Final = 41
_GEP: Final = 43
_STORE: Final = 44
_ATOMIC_STORE: Final = 45
_CMPXCHG: Final = 46
_LANDINGPAD: Final = 47
_BUNDLE: Final = 55
_FNEG: Final = 56
_FREEZE: Final = 58
_ATOMICRMW: Final = 59
_FIRST_DEBUG_RECORD: Final = 61
_LAST_DEBUG_RECORD: Final = 66

# The bits beside a call's convention
_TAIL: Final = 1 << 0
_MUSTTAIL: Final = 1 << 14
_NOTAIL: Final = 1 << 16
_HAS_FAST_MATH: Final = 1 << 17


def decode_align(exponent: int, default: int) -> int:
    """The exponent is stored plus one."""
    return build.checked_align(1 << min(exponent - 1, 64)) if exponent else default


@final
class Tables:
    """What a module's records define, and its functions refer to by number."""

    def __init__(self, module: Module) -> None:
        self.places = module.places
        self.types: list[Type] = []
        self.values = ValueTable(self.types)
        self.attributes = AttributeTable(self.types)
        self.metadata = MetadataTable(module, self.values)
        self.intrinsics = IntrinsicCalls(module)
        self.scopes: list[str] = []
        self.alloca_space = types.FLAT


@final
class BodyReader:
    def __init__(self, tables: Tables, function: Function) -> None:
        self.tables = tables
        self.function = function
        self.values = tables.values
        self.operands: list[int] = []  # of the current record
        self.at = 0
        self.awaited: dict[int, Value] = {}
        self.has_forward_uses = False
        self.instructions: list[Value] = []  # by their numbers in the file
        self.block_index = 0
        self.location: Metadata | None = None

    def read(self, stream: Bitstream) -> None:
        function = self.function
        entries = self.values.entries
        nodes = self.tables.metadata.nodes
        global_count = len(entries)
        node_count = len(nodes)
        entries.extend(function.arguments)
        while (code := stream.next()) != END_OF_BLOCK:
            if code == NEW_BLOCK:
                self._inner_block(stream.block_id, stream.enter())
            elif code == _BLOCK_COUNT:
                if function.body or stream.operands[0] > int(stream.end - stream.at):
                    raise corrupt("the count of blocks is wrong")
                function.body = [Block("") for _ in range(stream.operands[0])]
            else:
                self._record(code, stream.operands)
        if self.awaited or self.block_index != len(function.body) or not function.body:
            raise corrupt("a function is incomplete")
        del entries[global_count:]
        del nodes[node_count:]
        if self.has_forward_uses:
            for block in function.body:
                build.resolve_forward(block.instructions)
        function.number()

    def _inner_block(self, block_id: int, stream: Bitstream) -> None:
        if block_id == CONSTANTS_BLOCK:
            self.values.read_constants(stream)
        elif block_id == METADATA_BLOCK:
            self.tables.metadata.read(stream)
        elif block_id == _NAMES_BLOCK:
            while (code := stream.next_record()) != END_OF_BLOCK:
                number, name = stream.operands[0], text(stream.operands[1:])
                if code == _BLOCK_NAME:
                    self.function.body[number].name = name
                elif self.values.get(number).op >= ir.ARGUMENT:
                    self.values.get(number).name = name
        elif block_id == _ATTACHMENTS_BLOCK:
            while stream.next_record() != END_OF_BLOCK:
                operands = stream.operands
                if len(operands) % 2:
                    self.tables.metadata.attach(self.instructions[operands[0]], operands[1:])
                else:
                    self.tables.metadata.attach(self.function, operands)

    def _record(self, code: int, operands: list[int]) -> None:
        if code == _LOCATION:
            self.location = Metadata()
            fill_location(self.location, operands[0], operands[1], self.tables.metadata.optional(operands[2]))
        if code == _LOCATION or code == _SAME_LOCATION:
            if self.location is not None:
                last = self.instructions[-1]
                last.metadata = (last.metadata or {}) | {"dbg": self.location}
                last.position = len(self.tables.places)  # one of its own, so that an error can find its location
                self.tables.places.append(self.function.name)
            return
        if code == _BUNDLE or _FIRST_DEBUG_RECORD <= code <= _LAST_DEBUG_RECORD:
            return
        self.operands = operands
        self.at = 0
        instructions = self.function.body[self.block_index].instructions
        if code == _CALL or code == _INVOKE:
            value = self._call(code == _INVOKE, instructions)
        else:
            value = self._instruction(code)
            self._append(value, instructions)
        self.instructions.append(value)
        if value.type.kind != VOID:
            self._define(value)

    def _append(self, value: Value, instructions: list[Value]) -> None:
        value.position = self.function.position
        instructions.append(value)
        if value.op >= ir.BR:
            self.block_index += 1

    def _define(self, value: Value) -> None:
        entries = self.values.entries
        if self.awaited and len(entries) in self.awaited:
            promise = self.awaited.pop(len(entries))
            if not types.same_type(promise.type, value.type):
                raise corrupt("a value is used with the wrong type")
            promise.args = [value]
        entries.append(value)

    def _number(self) -> int:
        self.at += 1
        return self.operands[self.at - 1]

    def _has_more(self) -> bool:
        return self.at < len(self.operands)

    def _type(self) -> Type:
        return self.tables.types[self._number()]

    def _block(self) -> Block:
        return self.function.body[self._number()]

    def _value_number(self) -> int:
        return (len(self.values.entries) - self._number()) & 0xFFFFFFFF

    def _lookup(self, number: int, type: Type) -> Value:
        if 0 <= number < len(self.values.entries):
            return self.values.get(number)
        self.has_forward_uses = True
        promise = self.awaited.setdefault(number, Value(build.FORWARD, type, NO_VALUES))
        if not types.same_type(promise.type, type):
            raise corrupt("a value is used with two types")
        return promise

    def _value(self, type: Type) -> Value:
        return self._lookup(self._value_number(), type)

    def _typed(self) -> Value:
        """A value whose type follows it only if it is not yet defined."""
        number = self._value_number()
        return self.values.get(number) if number < len(self.values.entries) else self._lookup(number, self._type())

    def _instruction(self, code: int) -> Value:
        if code == _GEP:
            flags = decode_flags(ir.GEP, self._number())
            item_type = self._type()
            args = [self._typed()]
            while self._has_more():
                args.append(self._typed())
            value = build.element_pointer(item_type, args)
            value.flags = flags
            return value
        if _RET <= code <= _UNREACHABLE or code == _RESUME:
            return self._terminator(code)
        if code in (_LOAD, _STORE, _ATOMIC_LOAD, _ATOMIC_STORE):
            return self._access(code)
        if code in (_CMPXCHG, _ATOMICRMW, _FENCE):
            return self._atomic(code)
        if code == _ALLOCA:
            return self._alloca()
        if code == _LANDINGPAD:
            return build.landing_pad(self._type())
        value = self._phi() if code == _PHI else self._operation(code)
        if self._has_more():
            value.flags = decode_flags(value.op, self._number())
        return value

    def _operation(self, code: int) -> Value:
        if code == _VA_ARG:
            pointer = self._value(self._type())
            return Value(ir.VA_ARG, self._type(), [pointer])
        if code > _SELECT and code != _FNEG and code != _FREEZE:
            raise Error(f"the instruction with code {code} is not supported on this target")
        first = self._typed()
        if code == _BINARY or code == _COMPARE:
            second = self._value(first.type)
            return binary(self._number(), first, second) if code == _BINARY else compare(self._number(), first, second)
        if code == _CAST:
            type = self._type()
            return cast(self._number(), first, type)
        if code == _SELECT:
            second = self._value(first.type)
            return Value(ir.SELECT, first.type, [self._typed(), first, second])
        if code == _EXTRACTELEMENT:
            return build.extract_element(first, self._typed())
        if code == _INSERTELEMENT:
            return Value(ir.INSERTELEMENT, first.type, [first, self._value(first.type.scalar), self._typed()])
        if code == _SHUFFLEVECTOR:
            return build.shuffle(first, self._value(first.type), self._typed())
        if code == _EXTRACTVALUE or code == _INSERTVALUE:
            args = [first] if code == _EXTRACTVALUE else [first, self._typed()]
            indices = self.operands[self.at :]
            self.at = len(self.operands)
            return build.member_access(args, indices)
        if code == _FNEG:
            self._number()  # the operation, of which there is just one
        elif code != _FREEZE:
            raise corrupt("an instruction is unknown")
        return Value(ir.FNEG if code == _FNEG else ir.FREEZE, first.type, [first])

    def _phi(self) -> Value:
        phi = Value(ir.PHI, self._type(), [])
        phi.blocks = []
        while self.at + 1 < len(self.operands):
            phi.args.append(self._lookup(len(self.values.entries) - signed(self._number()), phi.type))
            phi.blocks.append(self._block())
        return phi

    def _terminator(self, code: int) -> Value:
        value = Value(ir.UNREACHABLE, VOID_TYPE, NO_VALUES)
        if code == _RET:
            value.op = ir.RET
            if self._has_more():
                value.args = [self._typed()]
        elif code == _BR:
            value.op = ir.BR
            value.blocks = [self._block()]
            if self._has_more():
                value.blocks.append(self._block())
                value.args = [self._value(types.I1)]
        elif code == _SWITCH:
            value.op = ir.SWITCH
            value.args = [self._value(self._type())]
            value.blocks = [self._block()]
            while self._has_more():
                value.args.append(self.values.get(self._number()))
                value.blocks.append(self._block())
        return value

    def _alloca(self) -> Value:
        item_type = self._type()
        count_type = self._type()
        count = self._lookup(self._number(), count_type)
        packed = self._number()
        space = self._number() if self._has_more() else self.tables.alloca_space
        value = Value(ir.ALLOCA, build.checked_pointer(space), [count])
        value.item_type = item_type
        value.align = decode_align(packed & 31 | (packed >> 8 & 7) << 5, build.preferred_align(item_type))
        return value

    def _access(self, code: int) -> Value:
        pointer = self._typed()
        if code == _LOAD or code == _ATOMIC_LOAD:
            type = self._type()
            value = Value(ir.LOAD, type, [pointer])
        else:
            value = Value(ir.STORE, VOID_TYPE, [self._typed(), pointer])
            type = value.args[0].type
        value.align = decode_align(self._number(), type.align)
        value.flags = ir.VOLATILE if self._number() else 0
        if code == _ATOMIC_LOAD or code == _ATOMIC_STORE:
            self._ordering_and_scope(value)
        return value

    def _atomic(self, code: int) -> Value:
        if code == _FENCE:
            value = Value(ir.FENCE, VOID_TYPE, NO_VALUES)
            self._ordering_and_scope(value)
            return value
        pointer = self._typed()
        operand = self._typed()
        if code == _CMPXCHG:
            value = build.compare_exchange(pointer, operand, self._value(operand.type))
        else:
            value = Value(ir.ATOMICRMW, operand.type, [pointer, operand], self._number())
            if value.imm >= len(RMW_NAMES):
                raise Error(f"the atomic operation with code {value.imm} is not supported")
        value.flags = ir.VOLATILE if self._number() else 0
        self._ordering_and_scope(value)
        if code == _CMPXCHG:
            value.imm = self._ordering()
            value.flags |= ir.WEAK if self._number() else 0
        value.align = decode_align(self._number(), build.atomic_align(operand.type))
        return value

    def _ordering(self) -> int:
        ordering = self._number()
        if ordering > ir.SEQ_CST:
            raise corrupt("an ordering is unknown")
        return ordering

    def _ordering_and_scope(self, value: Value) -> None:
        value.ordering = self._ordering()
        value.scope = build.scope_named(self.tables.scopes[self._number()])

    def _call(self, is_invoke: bool, instructions: list[Value]) -> Value:
        attributes = self.tables.attributes.get(self._number())
        mode = self._number()
        branch = build.invoke_branch(self._block(), self._block()) if is_invoke else None
        if is_invoke:
            mode = (mode & 0x3FF) << 1
        flags = decode_flags(ir.CALL, self._number()) if mode & _HAS_FAST_MATH else 0
        signature = self._type()
        if signature.kind != types.FUNCTION:
            raise corrupt("a call has no signature")
        callee = self._typed()
        call = Call(signature.fields[0], self._arguments(signature))
        call.position = self.function.position
        tail = ir.MUSTTAIL if mode & _MUSTTAIL else ir.NOTAIL if mode & _NOTAIL else ir.TAIL if mode & _TAIL else 0
        call.flags = flags | tail
        call.convention = convention_name(mode >> 1 & 0x3FF)
        call.item_type = signature if signature.vararg else None
        call.attributes = attributes.function
        call.result_attributes = attributes.result
        if attributes.parameters:
            call.parameter_attributes = attributes.of_parameters(len(call.args))
        result: Value = call
        if isinstance(callee, Function) and callee.intrinsic:
            result = self.tables.intrinsics.place(callee.name, call, instructions)
        else:
            call.args.append(callee)
            instructions.append(call)
        if branch is not None:
            self._append(branch, instructions)
        return result

    def _arguments(self, signature: Type) -> list[Value]:
        args: list[Value] = []
        for type in signature.fields[1:]:
            if type.kind == types.METADATA:
                args.append(metadata_value(self.tables.metadata.nodes[self._value_number()]))
            else:
                args.append(self._value(type))
        while signature.vararg and self._has_more():
            args.append(self._typed())
        return args
