import random
import re
from pathlib import Path

import pytest

from gfxc.errors import Error
from gfxc.ir.parser import parse_module
from gfxc.ir.printer import module_text
from gfxc.ir.verifier import verify_module


def mutated(text, generator):
    """The text with one token lost, replaced, preceded by another or made the last."""
    tokens = re.findall(r"[\w.]+ ?|.", text, re.DOTALL)
    place = generator.randrange(len(tokens))
    other = generator.choice(tokens)
    edit = generator.choice(["", other, other, other + tokens[place], None])
    return "".join(tokens[:place] if edit is None else [*tokens[:place], edit, *tokens[place + 1 :]])


@pytest.mark.parametrize("name", ["language.ll", "debug.ll"])
def test_mutated_text_is_read_or_refused_with_a_place(name):
    text = (Path(__file__).parent / name).read_text()
    generator = random.Random(1)
    refused = 0
    for _ in range(400):
        try:
            module = parse_module(mutated(text, generator), "in.ll")
            verify_module(module)
        except Error as error:
            assert error.line > 0 and error.column > 0
            refused += 1
        else:
            module_text(module)
    assert 100 < refused < 400
