"""Reads a function's blocks and instructions."""

from __future__ import annotations

from typing import Final, final

from gfxc.ir import build, types
from gfxc.ir import opcodes as ir
from gfxc.ir.parse_calls import CallParser
from gfxc.ir.scanner import (
    BANG,
    CLOSE,
    CLOSE_CURLY,
    CLOSE_SQUARE,
    COLON,
    COMMA,
    EQUALS,
    HASH,
    OPEN,
    OPEN_CURLY,
    OPEN_SQUARE,
    PERCENT,
    QUOTE,
    is_digit,
)
from gfxc.ir.spelling import OPCODES, ORDERINGS, RMW_OPERATIONS, TAIL_KINDS
from gfxc.ir.types import I32, VOID, VOID_TYPE
from gfxc.ir.values import NO_VALUES, Block, Function, Value, const_int

_UNSUPPORTED: Final = "catchswitch catchret catchpad cleanupret cleanuppad indirectbr callbr"


@final
class BodyParser:
    def __init__(self, calls: CallParser) -> None:
        self.calls = calls
        self.scanner = calls.scanner
        self.values = calls.values
        self.types = calls.values.types
        self.metadata = calls.metadata
        self.named_blocks: dict[str, Block] = {}
        self.numbered_blocks: dict[int, Block] = {}
        self.first_uses: list[tuple[Block, int]] = []

    def body(self, function: Function) -> None:
        scanner = self.scanner
        self.named_blocks = {}
        self.numbered_blocks = {}
        self.first_uses = []
        scanner.expect(OPEN_CURLY)
        while True:
            block = self._label()
            block.index = len(function.body)
            function.body.append(block)
            while not self._statement(block.instructions):
                pass
            while scanner.char == ord("u") and scanner.peek_word() == "uselistorder":
                self.skip_use_list_order()
            if scanner.accept(CLOSE_CURLY):
                break
        for block, position in self.first_uses:
            if block.index < 0:
                name = scanner.text[position : scanner.name_end(position + 1)]
                raise scanner.module.error(position, f"there is no block '{name}'")
        self.values.locals.check_complete()

    def skip_use_list_order(self) -> None:
        scanner = self.scanner
        end = scanner.text.find("}", scanner.at)
        if end < 0:
            raise scanner.expected("a use list order")
        scanner.move(end + 1)

    def _label(self) -> Block:
        scanner = self.scanner
        start = scanner.at
        is_number = is_digit(scanner.char) and scanner.peek_word().isdigit()
        number = scanner.number() if is_number else -1
        name = "" if is_number else scanner.string() if scanner.char == QUOTE else scanner.word()
        if not scanner.accept(COLON):
            scanner.move(start)
            name = ""
        if not name:
            return self._numbered_block(self.values.locals.take_number(number, start, None), start)
        block = self._named_block(name, start)
        if block.index >= 0:
            raise scanner.module.error(start, f"the block '{name}' is defined twice")
        return block

    def _named_block(self, name: str, position: int) -> Block:
        block = self.named_blocks.get(name)
        if block is None:
            block = self.named_blocks[name] = Block(name)
            self.first_uses.append((block, position))
        return block

    def _numbered_block(self, number: int, position: int) -> Block:
        block = self.numbered_blocks.get(number)
        if block is None:
            block = self.numbered_blocks[number] = Block("")
            self.first_uses.append((block, position))
        return block

    def _block(self) -> Block:
        scanner = self.scanner
        start = scanner.at
        if scanner.char != PERCENT:
            raise scanner.expected("a block's name")
        if scanner.sigil():
            return self._numbered_block(scanner.number(), start)
        return self._named_block(scanner.name(), start)

    def _target(self) -> Block:
        self.scanner.expect_word(b"label")
        return self._block()

    def _next_target(self) -> Block:
        self.scanner.expect(COMMA)
        return self._target()

    def _statement(self, instructions: list[Value]) -> bool:
        """Read an instruction with its name and attachments, and say whether it ends the block."""
        scanner = self.scanner
        while scanner.char == HASH:  # a debug record
            scanner.sigil()
            scanner.name()
            scanner.skip_brackets()
        start = scanner.at
        scanner.statement = start
        name = ""
        number = -1
        has_name = scanner.char == PERCENT
        if has_name:
            if scanner.sigil():
                number = scanner.number()
            else:
                name = scanner.name()
            scanner.expect(EQUALS)
        word = scanner.peek_word()
        op = OPCODES.get(word)
        if op is None:
            value = self._without_opcode(word, instructions)
        else:
            scanner.skip(word)
            value = self._call(0, instructions) if op == ir.CALL else self._place(self._instruction(op), instructions)
        if value.type.kind == VOID:
            if has_name:
                raise scanner.module.error(start, "an instruction without a result cannot have a name")
        elif name:
            value.name = name
            self.values.locals.define(name, value)
        else:
            self.values.locals.define_number(number, value)
        return word == "invoke" or value.op >= ir.BR

    def _place(self, value: Value, instructions: list[Value]) -> Value:
        value.position = self.scanner.statement
        self._trailers(value)
        self.values.note_forward(value)
        instructions.append(value)
        return value

    def _call(self, tail: int, instructions: list[Value]) -> Value:
        call = self.calls.call(tail)
        self._trailers(call)
        return self.calls.place(call, instructions)

    def _without_opcode(self, word: str, instructions: list[Value]) -> Value:
        scanner = self.scanner
        tail = TAIL_KINDS.get(word)
        if tail is not None:
            scanner.skip(word)
            scanner.expect_word(b"call")
            return self._call(tail, instructions)
        if scanner.accept_word(b"invoke"):
            result = self._call(0, instructions)
            scanner.expect_word(b"to")
            normal = self._target()
            scanner.expect_word(b"unwind")
            self._place(build.invoke_branch(normal, self._target()), instructions)
            return result
        if scanner.accept_word(b"landingpad"):
            type = self.types.type()
            scanner.accept_word(b"cleanup")
            while scanner.accept_word(b"catch") or scanner.accept_word(b"filter"):
                self.values.typed()
            return self._place(build.landing_pad(type), instructions)
        if scanner.accept_word(b"resume"):
            self.values.typed()
            return self._place(Value(ir.UNREACHABLE, VOID_TYPE, NO_VALUES), instructions)
        if word in _UNSUPPORTED.split():
            raise scanner.error(f"{word} is not supported on this target")
        if scanner.char == CLOSE_CURLY or scanner.peek(len(word)) == COLON:
            raise scanner.error("the block before this does not end in a terminator")
        raise scanner.expected("an instruction")

    def _trailers(self, value: Value) -> None:
        scanner = self.scanner
        while scanner.accept(COMMA):
            if scanner.char == BANG:
                self.metadata.attach(value)
            elif ir.ALLOCA <= value.op <= ir.CMPXCHG and scanner.accept_word(b"align"):
                value.align = build.checked_align(scanner.number())
            elif value.op == ir.ALLOCA and scanner.peek_word() == "addrspace":
                value.type = types.pointer_type(self.types.address_space())
            else:
                raise scanner.expected("an alignment or metadata")

    def _more_operands(self) -> bool:
        """Read a comma, unless what follows is for `_trailers`."""
        scanner = self.scanner
        start = scanner.at
        if not scanner.accept(COMMA):
            return False
        if scanner.char == BANG or scanner.char == ord("a"):
            scanner.move(start)
            return False
        return True

    def _instruction(self, op: int) -> Value:
        if op >= ir.BR:
            return self._terminator(op)
        if ir.ALLOCA <= op <= ir.FENCE:
            return self._alloca() if op == ir.ALLOCA else self._access(op)
        flags = self.values.flags()
        value = self._operation(op)
        value.flags = flags
        return value

    def _operation(self, op: int) -> Value:
        scanner = self.scanner
        values = self.values
        if op <= ir.FREM or op == ir.ICMP or op == ir.FCMP:
            predicate = 0 if op <= ir.FREM else values.predicate(op)
            left = values.typed()
            scanner.expect(COMMA)
            right = values.value(left.type)
            return Value(op, left.type, [left, right]) if op <= ir.FREM else build.compare(op, predicate, left, right)
        if op == ir.GEP:
            item_type = self.types.type()
            args = [values.next_typed()]
            while self._more_operands():
                args.append(values.typed())
            return build.element_pointer(item_type, args)
        if op == ir.PHI:
            return self._phi()
        first = values.typed()
        if op == ir.FNEG or op == ir.FREEZE:
            return Value(op, first.type, [first])
        if op <= ir.ADDRSPACECAST:
            scanner.expect_word(b"to")
            return Value(op, self.types.type(), [first])
        if op == ir.VA_ARG:
            scanner.expect(COMMA)
            return Value(op, self.types.type(), [first])
        if op == ir.EXTRACTVALUE or op == ir.INSERTVALUE:
            args = [first] if op == ir.EXTRACTVALUE else [first, values.next_typed()]
            indices: list[int] = []
            while self._more_operands():
                indices.append(scanner.number())
            return build.member_access(args, indices)
        second = values.next_typed()
        if op == ir.EXTRACTELEMENT:
            return build.extract_element(first, second)
        third = values.next_typed()
        if op == ir.SHUFFLEVECTOR:
            return build.shuffle(first, second, third)
        return Value(op, second.type if op == ir.SELECT else first.type, [first, second, third])

    def _phi(self) -> Value:
        scanner = self.scanner
        phi = Value(ir.PHI, self.types.type(), [])
        phi.blocks = []
        more = scanner.char == OPEN_SQUARE
        while more:
            scanner.expect(OPEN_SQUARE)
            phi.args.append(self.values.value(phi.type))
            scanner.expect(COMMA)
            phi.blocks.append(self._block())
            scanner.expect(CLOSE_SQUARE)
            more = self._more_operands()
        return phi

    def _alloca(self) -> Value:
        if not self.scanner.accept_word(b"inalloca"):
            self.scanner.accept_word(b"swifterror")
        item_type = self.types.type()
        count = self.values.typed() if self._more_operands() else const_int(I32, 1)
        value = Value(ir.ALLOCA, types.pointer_type(types.FLAT), [count])
        value.item_type = item_type
        value.align = build.preferred_align(item_type)
        return value

    def _access(self, op: int) -> Value:
        scanner = self.scanner
        values = self.values
        is_atomic = op > ir.STORE or scanner.accept_word(b"atomic")
        flags = values.flags()
        if op == ir.LOAD:
            type = self.types.type()
            value = Value(op, type, [values.next_typed()])
            value.align = type.align
        elif op == ir.STORE:
            stored = values.typed()
            value = Value(op, VOID_TYPE, [stored, values.next_typed()])
            value.align = stored.type.align
        elif op == ir.ATOMICRMW:
            if scanner.peek_word() in ("elementwise", "fmaximumnum", "fminimumnum"):
                raise scanner.error(f"atomicrmw {scanner.peek_word()} is not supported")
            operation = scanner.keyword(RMW_OPERATIONS, "an atomic operation")
            args = [values.typed(), values.next_typed()]
            value = Value(op, args[1].type, args, operation)
            value.align = build.atomic_align(value.type)
        elif op == ir.CMPXCHG:
            value = build.compare_exchange(values.typed(), values.next_typed(), values.next_typed())
        else:
            value = Value(op, VOID_TYPE, NO_VALUES)
        value.flags = flags
        if is_atomic:
            if scanner.accept_word(b"syncscope"):
                scanner.expect(OPEN)
                value.scope = build.scope_named(scanner.string())
                scanner.expect(CLOSE)
            elif scanner.accept_word(b"singlethread"):
                value.scope = ir.SINGLETHREAD
            value.ordering = scanner.keyword(ORDERINGS, "an ordering")
            if op == ir.CMPXCHG:
                value.imm = scanner.keyword(ORDERINGS, "the ordering on failure")
        return value

    def _terminator(self, op: int) -> Value:
        scanner = self.scanner
        values = self.values
        value = Value(op, VOID_TYPE, NO_VALUES)
        if op == ir.BR:
            if scanner.accept_word(b"label"):
                value.blocks = [self._block()]
            else:
                value.args = [values.typed()]
                value.blocks = [self._next_target(), self._next_target()]
        elif op == ir.RET:
            type = self.types.type()
            if type.kind != VOID:
                value.args = [values.value(type)]
        elif op == ir.SWITCH:
            value.args = [values.typed()]
            value.blocks = [self._next_target()]
            scanner.expect(OPEN_SQUARE)
            while not scanner.accept(CLOSE_SQUARE):
                value.args.append(values.typed())
                value.blocks.append(self._next_target())
        return value
