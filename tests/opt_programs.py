"""Seeded random functions in the style of unoptimised IR, with no undefined behaviour.

Each is `i32 @NAME(i32, i32)`, and returns a hash of all the memory that it used.
"""

import random

SCALARS = 4
ARRAYS = {"%small": 32, "%large": 96, "%fixed": 24}  # bytes; the last is only reached at constant offsets
TYPES = {"i8": 1, "i16": 2, "i32": 4, "i64": 8, "float": 4, "<2 x i32>": 8, "<4 x i8>": 4}
PREDICATES = "eq ne ugt uge ult ule sgt sge slt sle".split()
ATOMICS = "xchg add sub and nand or xor max min umax umin uinc_wrap udec_wrap usub_cond usub_sat".split()
DECLARATIONS = """
declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)
declare void @llvm.memmove.p0.p0.i32(ptr, ptr, i32, i1)
declare <4 x i8> @llvm.masked.load.v4i8.p0(ptr, <4 x i1>, <4 x i8>)
declare void @llvm.masked.store.v4i8.p0(<4 x i8>, ptr, <4 x i1>)
define internal i32 @helper(ptr %place, i32 %x) {
  %old = load i32, ptr %place
  %odd = trunc i32 %x to i1
  br i1 %odd, label %write, label %keep
write:
  store i32 %x, ptr %place
  ret i32 %old
keep:
  %sum = add i32 %old, %x
  ret i32 %sum
}
"""


class Program:
    def __init__(self, seed, name):
        self.random = random.Random(seed)
        self.lines = [f"define i32 @{name}(i32 %a, i32 %b) {{"]
        self.count = 0
        self.counters = []
        self.lines += [f"%s{index} = alloca i32" for index in range(SCALARS)]
        self.lines += [f"{array} = alloca [{size} x i8], align 8" for array, size in ARRAYS.items()]
        for index in range(SCALARS):
            self.lines.append(f"store i32 {['%a', '%b', self.constant(32), '%a'][index]}, ptr %s{index}")
        for array, size in ARRAYS.items():
            self.lines.append(f"call void @llvm.memset.p0.i32(ptr {array}, i8 {seed % 256}, i32 {size}, i1 false)")
        self.statements(6, 2)
        self.finish()

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def emit(self, text):
        name = self.name()
        self.lines.append(f"{name} = {text}")
        return name

    def start(self, label):
        self.lines.append(f"{label[1:]}:")

    def fall_into(self, label):
        self.lines.append(f"br label {label}")
        self.start(label)

    def constant(self, bits):
        pick = self.random.choice
        number = pick(
            [0, 1, 2, 3, -1, -2, 7, 255, 1 << self.random.randrange(bits), 1 << bits - 1, (1 << bits - 1) - 1]
        )
        return (number + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)

    def resize(self, value, source, bits):
        op = "trunc" if bits < source else self.random.choice(["zext", "sext"])
        return value if bits == source else self.emit(f"{op} i{source} {value} to i{bits}")

    def condition(self, depth=1):
        bits = self.random.choice([1, 8, 32, 32, 64])
        left, right = self.number(bits, depth), self.number(bits, depth - 1)
        return self.emit(f"icmp {self.random.choice(PREDICATES)} i{bits} {left}, {right}")

    def number(self, bits=32, depth=3):
        pick = self.random.choice
        if depth <= 0:
            kind = self.random.randrange(5)
            if kind < 2:
                return self.constant(bits)
            if kind == 2 and self.counters:
                return self.resize(*pick(self.counters), bits)
            return self.resize(self.emit(f"load i32, ptr %s{self.random.randrange(SCALARS)}"), 32, bits)
        kind = self.random.randrange(10)
        if kind == 0:
            source = pick([1, 8, 16, 32, 64])
            return self.resize(self.number(source, depth - 1), source, bits)
        if kind == 1:
            arms = f"i{bits} {self.number(bits, depth - 1)}, i{bits} {self.number(bits, 0)}"
            return self.emit(f"select i1 {self.condition(depth - 1)}, {arms}")
        if kind == 2:
            type = pick(list(TYPES))
            loaded = self.emit(f"load {type}, ptr {self.pointer(TYPES[type], depth - 1)}, align 1")
            return self.resize(self.emit(f"bitcast {type} {loaded} to i{TYPES[type] * 8}"), TYPES[type] * 8, bits)
        left = self.number(bits, depth - 1)
        if kind <= 4:
            return self.emit(f"{pick(['shl', 'lshr', 'ashr'])} i{bits} {left}, {pick([0, 1, 3, bits - 1]) % bits}")
        if kind == 5 and bits > 1:
            return self.emit(f"{pick(['udiv', 'sdiv', 'urem', 'srem'])} i{bits} {left}, {pick([1, 2, 3, 8, -2, 100])}")
        right = self.number(bits, pick([0, 0, depth - 1]))
        return self.emit(f"{pick(['add', 'add', 'sub', 'mul', 'and', 'or', 'xor'])} i{bits} {left}, {right}")

    def pointer(self, size, depth=1, arrays=tuple(ARRAYS)):
        """To `size` bytes, aligned to their size if that is a power of two."""
        array = self.random.choice(arrays)
        count = ARRAYS[array] // size
        if array == "%fixed" or self.random.random() < 0.3:
            return self.emit(f"getelementptr inbounds i8, ptr {array}, i32 {self.random.randrange(count) * size}")
        bias = self.random.choice([0, 0, 5, -3])
        index = self.emit(f"urem i32 {self.number(32, depth)}, {count}")
        index = self.emit(f"add nsw i32 {self.emit(f'sub nsw i32 {index}, {bias}')}, {bias}")
        return self.emit(f"getelementptr inbounds [{size} x i8], ptr {array}, i32 {index}")

    def statements(self, count, depth):
        simple = [self.assign, self.assign, self.store, self.store, self.transfer, self.atomic, self.masked, self.call]
        for _ in range(self.random.randint(1, count)):
            if depth and self.random.random() < 0.5:
                self.random.choice([self.branch, self.loop, self.loop, self.tangle])(depth - 1)
            else:
                self.random.choice(simple)()

    def assign(self, value=None):
        place = f"%s{self.random.randrange(SCALARS)}"
        scaled = self.emit(f"mul i32 {self.emit(f'load i32, ptr {place}')}, 33")
        self.lines.append(f"store i32 {self.emit(f'add i32 {scaled}, {value or self.number()}')}, ptr {place}")

    def store(self):
        type = self.random.choice(list(TYPES))
        value = self.emit(f"bitcast i{TYPES[type] * 8} {self.number(TYPES[type] * 8)} to {type}")
        self.lines.append(f"store {type} {value}, ptr {self.pointer(TYPES[type])}, align 1")

    def call(self):
        self.assign(self.emit(f"call i32 @helper(ptr {self.pointer(4)}, i32 {self.number(32, 1)})"))

    def transfer(self):
        size, arrays = self.random.choice([3, 7, 12]), tuple(ARRAYS)
        length = size
        if self.random.random() < 0.5:
            size, arrays = 40, ("%large",)
            length = self.emit(f"urem i32 {self.number(32, 1)}, {size}")
        target, source = self.pointer(size, 0, arrays), self.pointer(size, 0, arrays)
        if size == 40:
            source = self.emit(f"getelementptr i8, ptr {source}, i32 {self.random.randrange(9)}")
            target, source = self.random.sample([target, source], 2)
        if self.random.random() < 0.3:
            self.lines.append(
                f"call void @llvm.memset.p0.i32(ptr {target}, i8 {self.number(8, 1)}, i32 {length}, i1 0)"
            )
        else:
            self.lines.append(f"call void @llvm.memmove.p0.p0.i32(ptr {target}, ptr {source}, i32 {length}, i1 0)")

    def atomic(self):
        bits = self.random.choice([8, 16, 32])
        place, value = self.pointer(4, 1, ("%large",)), f"i{bits} {self.number(bits, 1)}"
        if self.random.random() < 0.3:
            pair = self.emit(f"cmpxchg ptr {place}, i{bits} {self.number(bits, 0)}, {value} seq_cst monotonic, align 4")
            self.assign(self.resize(self.emit(f"extractvalue {{i{bits}, i1}} {pair}, 1"), 1, 32))
        else:
            old = self.emit(f"atomicrmw {self.random.choice(ATOMICS)} ptr {place}, {value} monotonic, align 4")
            self.assign(self.resize(old, bits, 32))

    def masked(self):
        mask = "<4 x i1> " + self.emit(f"bitcast i4 {self.number(4, 0)} to <4 x i1>")
        data = self.emit(f"bitcast i32 {self.number(32, 0)} to <4 x i8>")
        data = self.emit(f"call <4 x i8> @llvm.masked.load.v4i8.p0(ptr {self.pointer(4)}, {mask}, <4 x i8> {data})")
        self.lines.append(f"call void @llvm.masked.store.v4i8.p0(<4 x i8> {data}, ptr {self.pointer(4)}, {mask})")

    def branch(self, depth):
        arms, join = [self.name(), self.name()], self.name()
        self.lines.append(f"br i1 {self.condition(2)}, label {arms[0]}, label {arms[1]}")
        for arm in arms:
            self.start(arm)
            if self.random.random() < 0.7:
                self.statements(2, depth)
            self.lines.append(f"br label {join}")
        self.start(join)

    def loop(self, depth):
        """Tested at the top or the bottom, on a counter that may wrap, and sometimes left early."""
        bits, start, step, predicate, limit = self.counter()
        before, header, body, latch, done, counter, following = (self.name() for _ in range(7))
        at_top = self.random.random() < 0.6
        self.fall_into(before)
        self.fall_into(header)
        self.lines.append(f"{counter} = phi i{bits} [{start}, {before}], [{following}, {latch}]")
        self.lines.append(f"{following} = add i{bits} {counter}, {step}")
        test = self.emit(f"icmp {predicate} i{bits} {counter}, {limit}")
        self.lines.append(f"br i1 {test if at_top else 'true'}, label {body}, label {done}")
        self.start(body)
        self.counters.append((counter, bits))
        self.statements(3, depth)
        leaves = self.condition() if self.random.random() < 0.3 else "false"
        self.lines.append(f"br i1 {leaves}, label {done}, label {latch}")
        self.counters.pop()
        self.start(latch)
        self.lines.append(f"br i1 {'true' if at_top else test}, label {header}, label {done}")
        self.start(done)
        self.assign(self.resize(counter, bits, 32))

    def counter(self):
        while True:
            bits, step = self.random.choice([8, 32, 32, 64]), self.random.choice([1, 1, 1, -1, 2, 3, -5, 100])
            start, predicate = self.constant(bits), self.random.choice(PREDICATES)
            limit = start + step * self.random.choice([0, 1, 4, 6, 12]) + self.random.choice([0, 0, 1])
            if not all(_holds(predicate, start + step * trip, limit, bits) for trip in range(14)):
                return bits, start, step, predicate, (limit + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)

    def tangle(self, depth):
        """Blocks that switch to each other at random until their fuel runs out: often an irreducible cycle."""
        fuel = f"%fuel{self.name()[2:]}"
        self.lines.insert(1, f"{fuel} = alloca i32")
        self.lines.append(f"store i32 5, ptr {fuel}")
        blocks, done = [self.name() for _ in range(3)], self.name()
        self.switch(blocks)
        for block in blocks:
            self.start(block)
            self.statements(1, 0)
            left, onwards = self.emit(f"sub nsw i32 {self.emit(f'load i32, ptr {fuel}')}, 1"), self.name()
            self.lines.append(f"store i32 {left}, ptr {fuel}")
            self.lines.append(f"br i1 {self.emit(f'icmp sgt i32 {left}, 0')}, label {onwards}, label {done}")
            self.start(onwards)
            self.switch([*blocks, done])
        self.start(done)

    def switch(self, targets):
        selector = self.emit(f"and i32 {self.number(32, 1)}, 7")
        keys = self.random.sample(range(8), self.random.randrange(7))
        cases = " ".join(f"i32 {key}, label {self.random.choice(targets)}" for key in keys)
        self.lines.append(f"switch i32 {selector}, label {self.random.choice(targets)} [{cases}]")

    def finish(self):
        places = [f"%s{index}" for index in range(SCALARS)]
        for array, size in ARRAYS.items():
            places += [self.emit(f"getelementptr i8, ptr {array}, i32 {offset}") for offset in range(0, size, 4)]
        result = 0
        for place in places:
            result = self.emit(f"add i32 {self.emit(f'mul i32 {result}, 31')}, {self.emit(f'load i32, ptr {place}')}")
        self.lines += [f"ret i32 {result}", "}"]


def _holds(predicate, a, b, bits):
    shift = 1 << bits - 1 if predicate[0] == "s" else 0
    a, b = (a + shift) % (1 << bits), (b + shift) % (1 << bits)
    return {"eq": a == b, "ne": a != b, "gt": a > b, "ge": a >= b, "lt": a < b, "le": a <= b}[predicate[-2:]]


def random_module(seeds):
    """With a function @fSEED for each seed."""
    return DECLARATIONS + "".join("\n".join(Program(seed, f"f{seed}").lines) + "\n" for seed in seeds)
