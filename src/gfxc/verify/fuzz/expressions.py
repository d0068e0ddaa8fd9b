"""Random expressions. None gives poison: shift amounts, divisors and indices are first brought into range."""

from __future__ import annotations

from gfxc.ir import types
from gfxc.ir.types import I1, I32, Type, int_type, with_element
from gfxc.verify.fuzz.writer import Writer, literal

_INTEGER_PREDICATES = "eq ne ugt uge ult ule sgt sge slt sle".split()
_FLOAT_PREDICATES = "oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une".split()
_BINARY_INTRINSICS = "smin smax umin umax uadd.sat usub.sat sadd.sat ssub.sat".split()


class Expressions:
    """Makes values from all variables, or from the uniform ones."""

    def __init__(self, writer: Writer, is_uniform: bool) -> None:
        self.writer = writer
        self.random = writer.random
        self.is_uniform = is_uniform

    def value(self, type: Type, depth: int) -> str:
        writer = self.writer
        if depth <= 0:
            return self._leaf(type)
        makers = [self._float if type.scalar.is_float else self._integer] * 6 + [self._select, self._cast]
        if type.scalar is I1:
            makers += [self._comparison] * 10
        if any(each.kind == types.VECTOR for each in writer.palette):
            makers += [self._rearranged, self._bitcast] * (4 if "packed" in writer.features else 1)
        return self.random.choice(makers)(type, depth - 1)

    def index(self, count: int, depth: int = 0) -> str:
        """An i32 below `count`."""
        if self.writer.chance(0.3):
            return str(self.random.randrange(count))
        return self._below(I32, self.value(I32, depth), count)

    def _below(self, type: Type, value: str, bound: int) -> str:
        if bound & bound - 1 == 0 or "division" not in self.writer.features:
            return self.writer.emit(f"and {type} {value}, {literal(type, (1 << bound.bit_length() - 1) - 1)}")
        return self.writer.emit(f"urem {type} {value}, {literal(type, bound)}")

    def _leaf(self, type: Type) -> str:
        state = self.writer.state
        usable = [each for each in state if each.is_operand and (each.is_uniform or not self.is_uniform)]
        fitting = [each for each in usable if each.type is type]
        if not usable or self.writer.chance(0.15):
            return self.writer.constant(type)
        variable = self.random.choice(fitting if fitting and self.writer.chance(0.85) else usable)
        return self.converted(state[variable], variable.type, type)

    def converted(self, value: str, old: Type, new: Type) -> str:
        emit, choose = self.writer.emit, self.random.choice
        if old.count != new.count or old.kind != new.kind and types.VECTOR in (old.kind, new.kind):
            shaped = with_element(new, old.scalar)
            if old.kind != types.VECTOR:
                rest, place = self.writer.constant(shaped), self.random.randrange(new.count)
                value = emit(f"insertelement {shaped} {rest}, {old} {value}, i32 {place}")
            elif new.kind != types.VECTOR:
                value = emit(f"extractelement {old} {value}, i32 {self.random.randrange(old.count)}")
            else:
                value = self._shuffled(old, value, value, new.count)
            old = shaped
        if old is new:
            return value
        sign = choose("su")
        if old.scalar.is_float and not new.scalar.is_float:
            return self.writer.intrinsic(f"fpto{sign}i.sat", new, [new, old], (old, value))
        if new.scalar.is_float and not old.scalar.is_float:
            return emit(f"{sign}itofp {old} {value} to {new}")
        if old.bits == new.bits:  # half and bfloat
            wide = with_element(old, types.F32)
            return self.converted(self.converted(value, old, wide), wide, new)
        narrowing, widening = ("fptrunc", "fpext") if new.scalar.is_float else ("trunc", choose(["zext", "sext"]))
        return emit(f"{narrowing if new.bits < old.bits else widening} {old} {value} to {new}")

    def _other_type(self, shape: Type) -> Type:
        return with_element(shape, self.random.choice(self.writer.palette).scalar)

    def _cast(self, type: Type, depth: int) -> str:
        other = self._other_type(type)
        return self.converted(self.value(other, depth), other, type)

    def _bitcast(self, type: Type, depth: int) -> str:
        """From integers only: a NaN's payload is not defined."""
        widths = [width for width in (8, 16, 32, 64) if type.bits % width == 0 and width <= type.bits <= 16 * width]
        if not widths:
            return self._cast(type, depth)
        width = self.random.choice(widths)
        other = int_type(width) if width == type.bits else types.vector_type(int_type(width), type.bits // width)
        return self.writer.emit(f"bitcast {other} {self.value(other, depth)} to {type}")

    def _select(self, type: Type, depth: int) -> str:
        chooser = with_element(type, I1) if self.writer.chance(0.7) else I1
        condition, a, b = self.value(chooser, 1), self.value(type, depth), self.value(type, 0)
        return self.writer.emit(f"select {chooser} {condition}, {type} {a}, {type} {b}")

    def _comparison(self, type: Type, depth: int) -> str:
        other = self._other_type(type)
        name, predicates = ("fcmp", _FLOAT_PREDICATES) if other.scalar.is_float else ("icmp", _INTEGER_PREDICATES)
        a, b = self.value(other, depth), self.value(other, 0)
        return self.writer.emit(f"{name} {self.random.choice(predicates)} {other} {a}, {b}")

    def _shuffled(self, type: Type, a: str, b: str, count: int) -> str:
        mask = ", ".join(f"i32 {self.random.randrange(2 * type.count)}" for _ in range(count))
        return self.writer.emit(f"shufflevector {type} {a}, {type} {b}, <{count} x i32> <{mask}>")

    def _rearranged(self, type: Type, depth: int) -> str:
        writer = self.writer
        if type.kind != types.VECTOR:
            vector = types.vector_type(
                type, self.random.choice([each.count for each in writer.palette if each.count > 1])
            )
            whole = self.value(vector, depth)
            if type.kind == types.INT and "intrinsics" in writer.features and writer.chance(0.3):
                name = self.random.choice("add mul and or xor smin umax".split())
                return writer.intrinsic(f"vector.reduce.{name}", type, [vector], (vector, whole))
            return writer.emit(f"extractelement {vector} {whole}, i32 {self.index(vector.count)}")
        if writer.chance(0.2):
            whole = "poison"
            for place in self.random.sample(range(type.count), type.count):
                element = self.value(type.element, min(depth, 1))
                whole = writer.emit(f"insertelement {type} {whole}, {type.element} {element}, i32 {place}")
            return whole
        if writer.chance(0.5):
            return self._shuffled(type, self.value(type, depth), self.value(type, 0), type.count)
        whole, element = self.value(type, 0), self.value(type.element, depth)
        return writer.emit(f"insertelement {type} {whole}, {type.element} {element}, i32 {self.index(type.count)}")

    def _integer(self, type: Type, depth: int) -> str:
        writer, choose, width = self.writer, self.random.choice, type.scalar.bits
        a, b = self.value(type, depth), self.value(type, self.random.randint(0, depth))
        if width > 1 and "intrinsics" in writer.features and writer.chance(0.3):
            return self._integer_intrinsic(type, a, b)
        if width > 1 and "division" in writer.features and writer.chance(0.12):
            name = choose(["udiv", "urem", "sdiv", "srem"])
            if writer.chance(0.5):
                return writer.emit(
                    f"{name} {type} {a}, {literal(type, choose([1, 2, 3, 7, 10, 64, 641, -5]) % (2**width - 2) + 1)}"
                )
            shifted = writer.emit(f"add {type} {b}, {literal(type, 1)}")
            unsafe = writer.emit(f"icmp ule {type} {shifted}, {literal(type, 1)}")
            b = writer.emit(f"select {with_element(type, I1)} {unsafe}, {type} {literal(type, 1)}, {type} {b}")
            return writer.emit(f"{name} {type} {a}, {b}")
        if "packed" in writer.features and width % 8 == 0 and writer.chance(0.4):
            return writer.emit(f"or {type} {self._some_bytes(type, a)}, {self._some_bytes(type, b)}")
        if writer.chance(0.25):
            amount = literal(type, self.random.randrange(width)) if writer.chance(0.6) else self._below(type, b, width)
            return writer.emit(f"{choose(['shl', 'lshr', 'ashr'])} {type} {a}, {amount}")
        return writer.emit(f"{choose(['add', 'add', 'sub', 'mul', 'and', 'or', 'xor', 'xor'])} {type} {a}, {b}")

    def _some_bytes(self, type: Type, value: str) -> str:
        size, choose = type.scalar.bits // 8, self.random.choice
        distance, mask = 8 * self.random.randrange(size), int.from_bytes(self.random.choices([0, 255], k=size))
        moved = self.writer.emit(f"{choose(['shl', 'lshr', 'ashr'])} {type} {value}, {literal(type, distance)}")
        return self.writer.emit(f"and {type} {moved}, {literal(type, mask)}")

    def _integer_intrinsic(self, type: Type, a: str, b: str) -> str:
        writer, choose = self.writer, self.random.choice
        kind = self.random.randrange(6)
        if kind == 0:
            name = choose(["ctpop", "bitreverse", "bswap" if type.scalar.bits % 16 == 0 else "ctpop"])
            return writer.intrinsic(name, type, [type], (type, a))
        if kind == 1:
            return writer.intrinsic(choose(["ctlz", "cttz", "abs"]), type, [type], (type, a), (I1, "false"))
        if kind == 2:
            return writer.intrinsic(
                choose(["fshl", "fshr"]), type, [type], (type, a), (type, b), (type, self._leaf(type))
            )
        if kind == 3:
            flags = with_element(type, I1)
            pair, name = f"{{ {type}, {flags} }}", f"{choose('su')}{choose(['add', 'sub', 'mul'])}.with.overflow"
            both = writer.intrinsic(name, pair, [type], (type, a), (type, b))
            number, overflow = (writer.emit(f"extractvalue {pair} {both}, {index}") for index in (0, 1))
            return writer.emit(f"select {flags} {overflow}, {type} {a}, {type} {number}")
        return writer.intrinsic(choose(_BINARY_INTRINSICS), type, [type], (type, a), (type, b))

    def _float(self, type: Type, depth: int) -> str:
        writer, choose = self.writer, self.random.choice
        a = self.value(type, depth)
        if writer.chance(0.1):
            return writer.emit(f"fneg {type} {a}")
        if "intrinsics" in writer.features and writer.chance(0.4):
            name, count = choose(
                [(name, 1) for name in "fabs fabs floor ceil trunc rint round sqrt".split()]
                + [(name, 2) for name in "minnum maxnum minimum maximum copysign".split()]
                + [("fma", 3)] * 3
            )
            return writer.intrinsic(
                name, type, [type], (type, a), *((type, self._leaf(type)) for _ in range(count - 1))
            )
        names = ["fadd", "fsub", "fmul"] * 2 + ["fdiv"] * ("division" in writer.features)
        return writer.emit(f"{choose(names)} {type} {a}, {self.value(type, self.random.randint(0, depth))}")
