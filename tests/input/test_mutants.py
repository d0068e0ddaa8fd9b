"""A short run of tools/fuzz_readers.py."""

from collections import Counter

import pytest
from mutations import READERS, mutant, outcome, own_modules
from support import needs_llvm


@pytest.mark.parametrize("reader", [pytest.param(each, marks=[needs_llvm] * (each == "bitcode")) for each in READERS])
def test_damaged_input_is_accepted_or_refused(tmp_path, reader):
    modules = own_modules()
    tally = Counter()
    for seed in range(40):
        suffix, content, command = mutant(reader, seed, modules)
        path = tmp_path / f"{seed}{suffix}"
        path.write_bytes(content)
        result = outcome(command, path)
        assert result in ("accepted", "refused"), f"{result}: gfxc {' '.join(command).format(path)}"
        tally[result] += 1
    assert tally["accepted"] and tally["refused"]
