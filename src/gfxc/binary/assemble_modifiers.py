"""Reads the modifiers that follow an instruction's operands."""

from __future__ import annotations

from typing import Final

from gfxc.binary import syntax
from gfxc.binary.assemble_expressions import Symbols
from gfxc.binary.assemble_immediates import read_immediate
from gfxc.machine.inst import CLAMP, DWORD, HINT_SHIFT, LONG, SCOPE_SHIFT, UNUSED_PRESERVE, Dpp, Inst, Sdwa
from gfxc.target import dpp as controls
from gfxc.target import isa
from gfxc.target import op as ops

_MATRIX_FIELDS: Final = {"cbsz": (0, 7), "abid": (3, 15), "blgp": (7, 7)}  # first bit and mask in Inst.imm
NO_CONTROL: Final = -1


def default_sdwa() -> Sdwa:
    return Sdwa(DWORD, DWORD, DWORD, UNUSED_PRESERVE)


def read_modifiers(inst: Inst, symbols: Symbols) -> None:
    tokens = symbols.tokens
    seen: list[str] = []
    unit = inst.op.unit
    while tokens.peek() and tokens.peek() != "::":
        offset = tokens.offset
        name = tokens.take()
        if name in seen:
            raise tokens.error(f"{name} is given twice", offset)
        seen.append(name)
        if unit == ops.VALU or unit == ops.MATRIX:
            is_known = _vector(name, inst, symbols) or _sdwa(name, inst, symbols) or _dpp(name, inst, symbols)
        else:
            is_known = unit != ops.SALU and unit != ops.CONTROL and _memory(name, inst, symbols)
        if not is_known:
            raise tokens.error(f"{name[:40]!r} is not a modifier of this instruction", offset)
        tokens.accept(",")


def _number(symbols: Symbols, lowest: int, highest: int, name: str) -> int:
    symbols.tokens.expect(":")
    return symbols.number(lowest, highest, name)


def _choice(symbols: Symbols, names: list[str]) -> int:
    symbols.tokens.expect(":")
    return symbols.tokens.choice(names)


def _list(symbols: Symbols, width: int, name: str, fewest: int, places: list[int]) -> int:
    """Reads `:[a,b,...]` into fields of so many bits, at these places."""
    tokens = symbols.tokens
    tokens.expect(":")
    tokens.expect("[")
    value = 0
    for index, place in enumerate(places):
        if index >= fewest and tokens.peek() == "]":
            break
        if index:
            tokens.expect(",")
        value |= symbols.number(0, (1 << width) - 1, f"an entry of {name}") << width * place
    tokens.expect("]")
    return value


def _memory(name: str, inst: Inst, symbols: Symbols) -> bool:
    op, target = inst.op, symbols.target
    if op.immediate == "pair" and (name == "offset0" or name == "offset1"):
        inst.imm |= _number(symbols, 0, 255, name) << (8 if name == "offset1" else 0)
    elif name == "offset" and op.immediate == "swizzle":
        symbols.tokens.expect(":")
        inst.imm = read_immediate("swizzle", symbols)
    elif name == "offset" and op.immediate != "pair" and inst.imm == 0:
        inst.imm = _number(symbols, -0x80000000, 0xFFFFFFFF, name)
        if op.unit == ops.SMEM and target.generation == 9 and inst.imm == 0:
            inst.bits |= LONG
    elif name == "scope" and target.has("scope_field"):
        inst.bits |= _choice(symbols, syntax.SCOPES) << SCOPE_SHIFT
    elif name == "th" and target.has("scope_field"):
        hints = {syntax.hint_name(op, hint, scope): hint for hint in range(8) for scope in (0, 3)}
        names = [hint for hint in hints if hint]
        inst.bits |= hints[names[_choice(symbols, names)]] << HINT_SHIFT
    else:
        bits = [bit for bit, flag in syntax.ADDRESS_FLAGS + syntax.cache_flags(op, target) if flag == name]
        inst.bits |= sum(bits)
        return len(bits) > 0
    return True


def _vector(name: str, inst: Inst, symbols: Symbols) -> bool:
    op, target = inst.op, symbols.target
    is_packed = op.flags & ops.PACKED != 0
    is_mfma = op.unit == ops.MATRIX and not is_packed
    sources = list(range(isa.encoded_sources(op)))
    if name == "clamp":
        inst.bits |= CLAMP
    elif name == "mul" or name == "div":
        factor = _choice(symbols, ["1", "2", "4"] if name == "mul" else ["1", "2"])
        inst.omod = 3 * factor if name == "div" else factor
    elif name == syntax.op_sel_name(op, target.generation):
        if name == "op_sel":
            inst.op_sel |= _list(symbols, 1, name, 1, syntax.op_sel_bits(op))
        else:
            inst.op_sel = syntax.op_sel_of_number(op, name, _number(symbols, 0, 3, name))
    elif syntax.is_row_swap(op) and (name == "fi" or name == "bound_ctrl"):
        inst.op_sel |= _number(symbols, 0, 1, name) << (0 if name == "fi" else 1)
    elif op.flags & ops.SCALED and name == "op_sel_hi":
        inst.op_sel_hi = _list(symbols, 1, name, 1, [0, 1, 2]) & 3
    elif is_packed and name == "op_sel_hi":
        inst.op_sel_hi = _list(symbols, 1, name, 1, sources)
    elif is_packed and name == "neg_lo":
        inst.neg = _list(symbols, 1, name, 1, sources)
    elif is_packed and name == "neg_hi":
        inst.neg_hi = _list(symbols, 1, name, 1, sources)
    elif name == "bitop3" and op.immediate == name:
        inst.imm = _number(symbols, 0, 255, name)
    elif is_mfma and name in ("cbsz", "abid", syntax.matrix_last_modifier(op, target)):
        first, mask = _MATRIX_FIELDS["blgp" if name == "neg" else name]
        inst.imm |= (_list(symbols, 1, name, 1, sources) if name == "neg" else _number(symbols, 0, mask, name)) << first
    else:
        return False
    return True


def _sdwa(name: str, inst: Inst, symbols: Symbols) -> bool:
    if name not in ("dst_sel", "dst_unused", "src0_sel", "src1_sel"):
        return False
    sdwa = inst.sdwa = inst.sdwa or default_sdwa()
    value = _choice(symbols, syntax.SDWA_UNUSED if name == "dst_unused" else syntax.SDWA_SELECTIONS)
    if name == "src0_sel":
        sdwa.src0 = value
    elif name == "src1_sel":
        sdwa.src1 = value
    elif name == "dst_sel":
        sdwa.dst = value
    else:
        sdwa.unused = value
    return name == "src0_sel" or (len(inst.src) > 1 if name == "src1_sel" else syntax.has_dst_sel(inst.op))


def _dpp(name: str, inst: Inst, symbols: Symbols) -> bool:
    dpp = inst.dpp or Dpp(NO_CONTROL)
    if name == "row_mask":
        dpp.row_mask = _number(symbols, 0, 15, name)
    elif name == "bank_mask":
        dpp.bank_mask = _number(symbols, 0, 15, name)
    elif name == "bound_ctrl":
        _number(symbols, 0, 1, name)  # both values set it, for history's sake
        dpp.bound_control = True
    elif name == "fi":
        dpp.fetch_inactive = _number(symbols, 0, 1, name) == 1
    elif dpp.control != NO_CONTROL:
        return False
    else:
        dpp.is_dpp8 = name == "dpp8"
        dpp.control = _dpp_control(name, symbols)
        if dpp.control == NO_CONTROL:
            return False
    inst.dpp = dpp
    return True


def _dpp_control(name: str, symbols: Symbols) -> int:
    if name == "dpp8":
        return _list(symbols, 3, name, 8, list(range(8)))
    if name == "quad_perm":
        return _list(symbols, 2, name, 4, list(range(4)))
    rows = [row for row in controls.CONTROLS if row[0] == name]
    if not rows:
        return NO_CONTROL
    offset = symbols.tokens.offset
    argument = -1 if rows[0][1] < 0 else _number(symbols, rows[0][1], rows[-1][2], name)
    for _, lowest, highest, first, _, _ in rows:
        control = first + argument - lowest
        if lowest <= argument <= highest and controls.named_control(control, symbols.target)[0] == name:
            return control
    raise symbols.tokens.error(f"{symbols.target.name} has no such {name}", offset)
