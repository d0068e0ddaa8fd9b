"""Reads the peephole rules, and matches them against nodes."""

from __future__ import annotations

from typing import Final

from gfxc.machine.modifiers import part_of
from gfxc.machine.rewriter import Rewriter
from gfxc.machine.rules import RULES
from gfxc.machine.ssa import (
    ALL_ONES,
    CONSTANT,
    KIND_NAMES,
    MASK_TEST,
    NO_OP,
    UMAX,
    VGPR,
    XOR,
    Node,
    Temp,
    as_signed,
    bit_length,
    fits_unsigned,
)
from gfxc.target import isa
from gfxc.target.op import COMMUTES
from gfxc.target.registers import NONE

# Term.form
OPERATION: Final = 0
NUMBER: Final = 1
COMPLEMENT: Final = 2
LOG: Final = 3
SIZE: Final = 4
ANY: Final = 5
U24: Final = 6
I24: Final = 7
CONST: Final = 8
ONES: Final = 9
ABOVE: Final = 10
_FORMS: Final = {"": ANY, "u24": U24, "i24": I24, "const": CONST, "ones": ONES, "above": ABOVE}


class Term:
    def __init__(self, form: int, value: int, args: list[Term]) -> None:
        self.form = form
        self.value = value  # an operation's kind, a number, or a variable's index
        self.args = args
        self.op = NO_OP  # if the operation is an instruction
        self.is_shared = False  # it may have other uses


class Rule:
    def __init__(self, text: str) -> None:
        self.text = text
        self.names: list[str] = []
        self.words = text.replace("(", " ( ").replace(")", " ) ").replace(",", " ").split()[::-1]
        self.pattern = self._term()
        self.words.pop()
        self.result = self._term()
        rest = self.words[::-1]
        self.imm = int(rest[0], 0) if len(rest) == 1 else 0
        self.ordered = [self.names.index(rest[1]), self.names.index(rest[3])] if len(rest) == 4 else []
        self.is_signed = "signed" in rest
        self.orders = _orders(self.pattern)

    def _term(self) -> Term:
        word = self.words.pop()
        if not self.words or self.words[-1] != "(":
            if word[-1].isdigit() and ":" not in word:
                return Term(NUMBER, int(word) & ALL_ONES, [])
            name, _, kind = word.lstrip("~").partition(":")
            if name not in self.names:
                self.names.append(name)
            return Term(COMPLEMENT if word[0] == "~" else _FORMS[kind], self.names.index(name), [])
        self.words.pop()
        args: list[Term] = []
        while self.words[-1] != ")":
            args.append(self._term())
        self.words.pop()
        if word == "log" or word == "size":
            return Term(LOG if word == "log" else SIZE, args[0].value, [])
        if word == "not":
            term = Term(OPERATION, XOR, args + [Term(NUMBER, ALL_ONES, [])])
            term.is_shared = True
        elif word in KIND_NAMES:
            term = Term(OPERATION, KIND_NAMES.index(word), args)
        else:
            term = Term(OPERATION, 0, args)
            term.op = isa.op(word)
        return term


def _orders(term: Term) -> list[Term]:
    """The term with the operands that commute in every order, so that matching never has to go back."""
    if term.form != OPERATION:
        return [term]
    first, second = term.args
    commutes = term.value <= UMAX if term.op is NO_OP else term.op.flags & COMMUTES != 0
    # A constant is always second.
    swaps = commutes and (second.form == OPERATION or (first.form == OPERATION and second.form in (ANY, U24, I24)))
    swaps = swaps or (commutes and first.form == ANY and second.form == ANY)
    orders: list[Term] = []
    for left in _orders(first):
        for right in _orders(second):
            for args in [[left, right], [right, left]] if swaps else [[left, right]]:
                orders.append(Term(OPERATION, term.value, args))
                orders[-1].op = term.op
                orders[-1].is_shared = term.is_shared
    return orders


def _index_rules() -> dict[str, list[str]]:
    """By the root's name, after "s" or "v" for the unit."""
    index: dict[str, list[str]] = {}
    for line in RULES.split("\n"):
        if line:
            index.setdefault(line[line.find("=") + 2] + line[: line.find("(")], []).append(line)
    return index


_TEXTS: Final = _index_rules()
_rules: Final[dict[int, list[Rule]]] = {}


def _rules_for(node: Node) -> list[Rule]:
    is_vector = node.defs[0].file == VGPR
    is_generic = 0 < node.kind <= MASK_TEST
    key = 2 * (node.kind if is_generic else MASK_TEST + 1 + node.op.id) + is_vector
    rules = _rules.get(key)
    if rules is None:
        name = ("v" if is_vector else "s") + (KIND_NAMES[node.kind] if is_generic else node.op.name)
        rules = _rules[key] = [Rule(text) for text in _TEXTS.get(name, [])]
    return rules


def apply_rules(r: Rewriter, node: Node) -> bool:
    """For a node of two operands and one result."""
    for rule in _rules_for(node):
        if not isa.has(r.target, rule.result.op):
            continue
        for pattern in rule.orders:
            r.bound_mask = 0
            if _matches_node(r, pattern, node) and _is_ordered(r, rule) and not _loses_parts(r, rule):
                if r.fuse(node, rule.result.op.name, [_operand(r, term) for term in rule.result.args]):
                    node.imm = rule.imm
                    return True
    return False


def _matches_node(r: Rewriter, term: Term, node: Node) -> bool:
    if term.op is not NO_OP and (
        node.bits | node.neg | node.abs | node.op_sel | node.op_sel_hi or node.dpp is not None
    ):
        return False
    return _matches(r, term.args[0], node.args[0]) and _matches(r, term.args[1], node.args[1])


def _matches(r: Rewriter, term: Term, temp: Temp) -> bool:
    form = term.form
    if form == OPERATION:
        node = temp.node
        if node.op is not term.op or (term.op is NO_OP and node.kind != term.value):
            return False
        return (term.is_shared or (temp.uses == 1 and node.block is r.block)) and _matches_node(r, term, node)
    if form == NUMBER:
        return temp.file == CONSTANT and temp.value == term.value
    if form == COMPLEMENT or form >= CONST:
        if temp.file != CONSTANT:
            return False
        bits = temp.value
        if form == COMPLEMENT:
            temp = r.routine.constant(~bits)
        elif form == ONES and (bits & (bits + 1) or bits == ALL_ONES):
            return False
        elif form == ABOVE and (bits < 3 or (bits - 1) & (bits - 2)):
            return False
    elif (form == U24 and not fits_unsigned(temp, 24)) or (form == I24 and temp.signs <= 8):
        return False
    if r.bound_mask >> term.value & 1:
        return r.bound[term.value] is temp
    r.bound_mask |= 1 << term.value
    r.bound[term.value] = temp
    return True


def _is_ordered(r: Rewriter, rule: Rule) -> bool:
    if not rule.ordered:
        return True
    low, high = r.bound[rule.ordered[0]].value, r.bound[rule.ordered[1]].value
    return as_signed(low) <= as_signed(high) if rule.is_signed else low <= high


def _loses_parts(r: Rewriter, rule: Rule) -> bool:
    """A product by itself takes bytes and halves as they are, which a fused one would have to extract."""
    if not rule.result.op.name.startswith("v_mad_") or not r.target.has("sdwa"):
        return False
    x, y = r.bound[0], r.bound[1]
    return (x.uses == 1 and part_of(x) != NONE) or (y.uses == 1 and part_of(y) != NONE)


def _operand(r: Rewriter, term: Term) -> Temp:
    if term.form == NUMBER:
        return r.routine.constant(term.value)
    temp = r.bound[term.value]
    return temp if term.form >= ANY else r.routine.constant(bit_length(temp.value) - (term.form == LOG))
