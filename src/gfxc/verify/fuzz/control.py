"""Random control flow: branches, switches, loops with several exits, and irreducible regions. All of it ends."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from gfxc.ir.types import I1, I32
from gfxc.verify.fuzz.expressions import Expressions
from gfxc.verify.fuzz.writer import Edge, State, Variable, Writer

MAX_DEPTH = 4
MAX_LOOP_DEPTH = 3


@dataclass
class Label:
    """A block to which jumps are being gathered."""

    name: str
    edges: list[Edge] = field(default_factory=list)


class Control:
    """`statement` writes straight-line code that assigns only to the given variables."""

    def __init__(self, writer: Writer, statement: Callable[[list[Variable]], None], budget: int) -> None:
        self.writer = writer
        self.random = writer.random
        self.statement = statement
        self.budget = budget  # of statements
        self.escapes: list[Label] = []  # where the current code may jump
        self.depth = 0
        self.loop_depth = 0

    def label(self, prefix: str) -> Label:
        return Label(self.writer.fresh(prefix))

    def jump(self, *targets: Label, condition: str = "") -> None:
        for target in targets:
            target.edges.append(self.writer.edge())
        names = ", ".join(f"label %{target.name}" for target in targets)
        self.writer.do(f"br i1 {condition}, {names}" if condition else f"br {names}")

    def land(self, label: Label) -> None:
        """Go on in a block that no later jump reaches."""
        writer, merged = self.writer, State()
        writer.enter(label.name)
        for variable, first in label.edges[0][1].items():
            if all(variable in state for _, state in label.edges):
                differs = any(state[variable] != first for _, state in label.edges)
                merged[variable] = writer.emit(_phi(variable, label)) if differs else first
        writer.state = merged

    def condition(self) -> str:
        return Expressions(self.writer, self.writer.chance(0.4)).value(I1, self.random.choice([0, 1, 1, 2]))

    def sequence(self, assignable: list[Variable], length: int) -> None:
        features = self.writer.features
        for _ in range(length):
            if self.budget <= 0:
                return
            self.budget -= 1
            makers: list[Callable[[list[Variable]], None]] = [self.statement] * 5
            if self.depth < MAX_DEPTH:
                makers += [self._branch] * 2 * ("branches" in features) + [self._switch] * ("switches" in features)
                makers += [self._cycle] * 2 * ("loops" in features and self.loop_depth < MAX_LOOP_DEPTH)
            makers += [self._escape] * 2 * ("exits" in features and bool(self.escapes))
            self.random.choice(makers)(assignable)

    def _nested(self, assignable: list[Variable]) -> None:
        self.depth += 1
        self.sequence(assignable, self.random.randint(0, 4))
        self.depth -= 1

    def _escape(self, assignable: list[Variable]) -> None:
        targets = [self.random.choice(self.escapes[-3:] + self.escapes), onward := self.label("on")]
        self.random.shuffle(targets)
        self.jump(*targets, condition=self.condition())
        self.land(onward)

    def _branch(self, assignable: list[Variable]) -> None:
        end = self.label("join")
        arms = [self.label("then"), self.label("else") if self.writer.chance(0.6) else end]
        self.jump(*self.random.sample(arms, 2), condition=self.condition())
        self._arms([arm for arm in arms if arm is not end], end, assignable)

    def _switch(self, assignable: list[Variable]) -> None:
        end, arms = self.label("join"), [self.label("case") for _ in range(self.random.randint(1, 4))]
        targets = arms + self.random.choices([*arms, end], k=self.random.randint(1, 3))
        self.random.shuffle(targets)
        selector = Expressions(self.writer, self.writer.chance(0.4)).index(8, 1)
        numbers = self.random.sample(range(8), len(targets) - 1)
        cases = " ".join(f"i32 {n}, label %{target.name}" for n, target in zip(numbers, targets[1:], strict=True))
        for target in targets:
            target.edges.append(self.writer.edge())
        self.writer.do(f"switch i32 {selector}, label %{targets[0].name} [{cases}]")
        self._arms(arms, end, assignable)

    def _arms(self, arms: list[Label], end: Label, assignable: list[Variable]) -> None:
        may_escape = self.writer.chance(0.3)
        self.escapes += [end] * may_escape
        for arm, following in zip(arms, [*arms[1:], end], strict=True):
            self.land(arm)
            self._nested(assignable)
            self.jump(following if "exits" in self.writer.features and self.writer.chance(0.2) else end)
        del self.escapes[len(self.escapes) - may_escape :]
        self.land(end)

    def _cycle(self, assignable: list[Variable]) -> None:
        """A loop, or with several heads an irreducible region. A counter bounds the jumps to the heads."""
        writer, random = self.writer, self.random
        heads = [self.label("head") for _ in range(random.choice([1, 2, 3]) if "irreducible" in writer.features else 1)]
        end, counter = self.label("done"), Variable(I32, writer.chance(0.7))
        changing = random.sample(assignable, random.randint(1, len(assignable)))
        limit = Expressions(writer, writer.chance(0.5)).index(4 if len(heads) == 1 else 8)
        writer.state[counter] = "0"
        self.jump(*heads[:2], condition=self.condition() if len(heads) > 1 else "")
        before, phis = dict(writer.state), []
        self.loop_depth += 1
        for head, following in zip(heads, heads[1:] + heads[:1], strict=True):
            writer.enter(head.name)
            writer.state = before | {variable: writer.fresh("%v") for variable in (*changing, counter)}
            for variable in (*changing, counter):
                phis.append((len(writer.lines), writer.state[variable], variable, head))
                writer.do("")
            latch = self.label("latch")
            self.escapes += [end, latch]
            self._nested(changing)
            self.statement(changing)
            del self.escapes[-2:]
            self.jump(latch)
            self.land(latch)
            more = writer.emit(f"icmp ult i32 {writer.state[counter]}, {limit}")
            writer.state[counter] = writer.emit(f"add i32 {writer.state[counter]}, 1")
            if writer.chance(0.7):
                self.jump(following, end, condition=more)
            else:
                self.jump(again := self.label("again"), end, condition=more)
                self.land(again)
                self.statement(changing)
                self.jump(following, random.choice([*heads, end]), condition=self.condition())
        self.loop_depth -= 1
        for line, name, variable, head in phis:
            writer.lines[line] = f"  {name} = {_phi(variable, head)}"
        self.land(end)


def _phi(variable: Variable, label: Label) -> str:
    return f"phi {variable.type} " + ", ".join(f"[{state[variable]}, %{block}]" for block, state in label.edges)
