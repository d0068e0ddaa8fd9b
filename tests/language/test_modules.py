"""Whole modules: every processor and wave size, constructors, and what functions ask of the target."""

import numpy as np
import pytest
from language_support import LANES, computed, kernel, results
from support import llvm, needs_llvm

import gfxc
from gfxc.binary.assemble import assemble, source_target
from gfxc.binary.decode import decode
from gfxc.binary.disassemble import disassemble
from gfxc.binary.disassemble_elf import ObjectFile
from gfxc.binary.elf import object_file
from gfxc.emulate.api import pack_arguments
from gfxc.emulate.device import Device
from gfxc.target.processors import PROCESSORS, Target

# A call, scratch, LDS, a constant table and a divergent loop.
PROGRAM = """@lds = addrspace(3) global [64 x i32] poison
@steps = addrspace(4) constant [2 x i32] [i32 3, i32 5]
define internal i32 @climb(i32 %x, ptr addrspace(5) %limit) noinline {
entry:
  %odd = and i32 %x, 1
  %p = getelementptr i32, ptr addrspace(4) @steps, i32 %odd
  %step = load i32, ptr addrspace(4) %p
  br label %loop
loop:
  %at = phi i32 [%x, %entry], [%r, %loop]
  %r = add i32 %at, %step
  %end = load volatile i32, ptr addrspace(5) %limit
  %more = icmp ult i32 %r, %end
  br i1 %more, label %loop, label %done
done:
  ret i32 %r
}
""" + kernel("""%limit = alloca i32, addrspace(5)
  store i32 20, ptr addrspace(5) %limit
  %cell = getelementptr i32, ptr addrspace(3) @lds, i32 %x
  %y = call i32 @climb(i32 %x, ptr addrspace(5) %limit)
  store volatile i32 %y, ptr addrspace(3) %cell
  %r = load volatile i32, ptr addrspace(3) %cell""")
CLIMBED = [next(at for at in range(x + 3 + x % 2 * 2, 99, 3 + x % 2 * 2) if at >= 20) for x in range(64)]
WAVE64 = [(name, "+wavefrontsize64") for name in PROCESSORS if Target(name).has("wave32")]
TARGETS = [(name, "") for name in [*PROCESSORS, "gfx90a:sramecc+:xnack-", "gfx1010:xnack+", "stoney"]] + WAVE64


@pytest.mark.parametrize(("cpu", "features"), TARGETS)
def test_every_processor(cpu, features):
    assert computed(PROGRAM, cpu, mattr=features) == CLIMBED


@pytest.mark.parametrize("cpu", ["gfx600", "gfx701", "gfx803", "gfx900", "gfx1030", "gfx1100", "gfx1201"])
def test_without_hsa(cpu):
    assert computed(PROGRAM, cpu, mtriple="amdgcn--") == CLIMBED


def asking(features, text):
    return text.replace(") {", f') "target-features"="{features}" {{', 1)


SIZE = "define i32 @size() noinline {\n%r = call i32 @llvm.amdgcn.wavefrontsize()\nret i32 %r\n}\n"
CALL_SIZE = "%r = call i32 @size()"


def test_each_kernel_has_its_own_wave_size_and_its_callees_follow():
    text = asking("+wavefrontsize32", SIZE) + asking("+wavefrontsize64", kernel(CALL_SIZE, "wide"))
    text += asking("+wavefrontsize32", kernel("%r = call i32 @llvm.amdgcn.wavefrontsize()", "narrow"))
    code = gfxc.compile(text, mcpu="gfx1100")
    assert (results(code, "wide"), results(code, "narrow")) == ([64] * 64, [32] * 64)
    assert results(gfxc.compile(text, mcpu="gfx900"), "narrow") == [64] * 64


def test_a_function_serves_waves_of_both_sizes():
    text = """define i32 @sum(i32 %n) noinline {
      %done = icmp eq i32 %n, 0
      br i1 %done, label %end, label %more
    more:
      %less = sub i32 %n, 1
      %rest = call i32 @sum(i32 %less)
      %own = call i32 @size()
      %r = add i32 %rest, %own
      ret i32 %r
    end:
      ret i32 0
    }
    """
    body = "%n = and i32 %x, 3\n%r = call i32 @sum(i32 %n)"
    text += SIZE + "".join(asking(f"+wavefrontsize{size}", kernel(body, f"k{size}")) for size in (32, 64))
    code = gfxc.compile(text, mcpu="gfx1100", check=True)
    for size in (32, 64):
        assert results(code, f"k{size}") == (LANES % 4 * size).tolist()
    assert [verdict.result for verdict in gfxc.verify(text, mcpu="gfx1100")] == ["skipped"] * 2 + ["same"] * 2


def test_a_function_behind_a_pointer_has_its_callers_wave_size():
    body = "%f = load volatile ptr, ptr addrspace(4) @table\n%r = call i32 %f()"
    text = SIZE + "@table = addrspace(4) constant ptr @size\n" + asking("+wavefrontsize64", kernel(body))
    assert computed(text + asking("+wavefrontsize32", kernel("%r = add i32 %x, 1", "j")), "gfx1100") == [64] * 64
    with pytest.raises(gfxc.Error, match="@size runs in waves of the other size"):
        gfxc.compile(text + asking("+wavefrontsize32", kernel(body, "j")), mcpu="gfx1100")


def test_functions_choose_the_target_id_only_if_the_user_does_not():
    function = 'define void @%s() "target-cpu"="gfx90a" "target-features"="%s" {\nret void\n}\n'
    off = function % ("f", "-xnack")
    assert gfxc.compile(off).target.id == "gfx90a:xnack-"
    assert gfxc.compile(off, mcpu="gfx90a").target.id == "gfx90a"
    assert gfxc.compile(off + function % ("g", "+xnack")).target.id == "gfx90a"


CONSTRUCTORS = """@state = protected addrspace(1) global i32 1
@llvm.global_ctors = appending global [2 x {i32, ptr, ptr}] ENTRIES
@llvm.global_dtors = appending global [2 x {i32, ptr, ptr}] ENTRIES
""".replace("ENTRIES", "[{i32, ptr, ptr} {i32 9, ptr @mul, ptr null}, {i32, ptr, ptr} {i32 2, ptr @add, ptr null}]")
for operation in ("add", "mul"):
    CONSTRUCTORS += f"""define internal void @{operation}() {{
    %old = load i32, ptr addrspace(1) @state
    %new = {operation} i32 %old, 10
    store i32 %new, ptr addrspace(1) @state
    ret void }}
    """


def test_constructors_run_by_priority_and_destructors_in_reverse():
    code = gfxc.compile(CONSTRUCTORS + kernel("%r = load i32, ptr addrspace(1) @state"), mcpu="gfx942")
    kinds = [each.get(".kind") for each in ObjectFile(code.hsaco, "").metadata["amdhsa.kernels"]]
    assert kinds == [None, "init", "fini"]
    device = Device(code.hsaco)
    out = np.zeros(1, np.uint32)
    arguments = pack_arguments(device, "k", [out])
    for name, expected in (("amdgcn.device.init", 110), ("amdgcn.device.fini", 1110)):
        device.launch(name, (1,), (1,), pack_arguments(device, name, []))
        device.launch("k", (1,), (1,), arguments)
        assert out[0] == expected


def test_an_initializer_can_point_into_lds():
    text = """@first = addrspace(3) global [64 x i64] poison
    @second = addrspace(3) global [64 x i32] poison
    @pointer = addrspace(1) global ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @second, i32 4)
    """
    body = """store volatile i64 0, ptr addrspace(3) @first
    %cell = getelementptr i32, ptr addrspace(3) @second, i32 %x
    store volatile i32 %x, ptr addrspace(3) %cell
    %p = load volatile ptr addrspace(3), ptr addrspace(1) @pointer
    %one = load volatile i32, ptr addrspace(3) %p
    %r = add i32 %one, %x"""
    assert computed(text + kernel(body), "gfx900") == (LANES + 1).tolist()
    with pytest.raises(gfxc.Error, match="one place in all their kernels"):
        gfxc.compile(text + kernel(body) + kernel("%r = load i32, ptr addrspace(3) @second", "other"), mcpu="gfx900")


ODD_SYMBOLS = """@common = common addrspace(1) global i32 0, align 8
@shared = external addrspace(3) global i32
define amdgpu_kernel void @two-words() {
  %a = load i32, ptr addrspace(3) @shared
  store atomic i32 %a, ptr addrspace(1) @common seq_cst, align 4
  ret void
}
"""


@needs_llvm
@pytest.mark.parametrize(("triple", "cpu"), [("amdgcn--", "tahiti"), ("amdgcn-amd-amdhsa", "gfx1100")])
def test_llc_output_assembles_and_survives_disassembly(triple, cpu, tmp_path):
    def contents(content):
        return {each.name: (each.type, each.chunks) for each in ObjectFile(content, "").sections if each.name != ".bss"}

    def assembled(text):
        return object_file(assemble(text, "", source_target(text, cpu, triple)))

    flags = [f"-mtriple={triple}", f"-mcpu={cpu}"]
    text = ODD_SYMBOLS + CONSTRUCTORS + PROGRAM
    llvm("llc", *flags, "-filetype=obj", "-o", tmp_path / "a.o", stdin=text)
    theirs = (tmp_path / "a.o").read_bytes()
    assert contents(assembled(llvm("llc", *flags, stdin=text))) == contents(theirs)
    assert contents(assembled(disassemble(theirs, ""))) == contents(theirs)


@needs_llvm
def test_the_cache_bits_that_llc_leaves_in_a_write_back_are_read(tmp_path):
    text = "define void @f() {\nfence release\nret void\n}"
    llvm("llc", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-filetype=obj", "-o", tmp_path / "a.o", stdin=text)
    code = ObjectFile((tmp_path / "a.o").read_bytes(), "").sections[0].chunks[0]
    assert decode(code, 4, Target("gfx90a"))[0].op.name == "buffer_wbl2"


def test_a_required_size_counts_only_with_three_numbers():
    text = kernel("%r = add i32 %x, 0").replace(") {", ") !reqd_work_group_size !0 {")
    assert computed(text + "!0 = !{i32 8, i32 16}", "gfx900") == LANES.tolist()
    with pytest.raises(gfxc.Error, match="must make 1 to 1024 work-items"):
        gfxc.compile(text + "!0 = !{i32 32, i32 32, i32 32}", mcpu="gfx900")
