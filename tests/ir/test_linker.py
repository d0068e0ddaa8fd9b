import pytest

from gfxc.errors import Error
from gfxc.ir.linker import link_modules
from gfxc.ir.parser import parse_module
from gfxc.ir.printer import module_text
from gfxc.ir.verifier import verify_module

MAIN = """declare i32 @get()
define amdgpu_kernel void @main(ptr %p) {
  %x = call i32 @get()
  store i32 %x, ptr %p
  ret void
}
"""


def link(*texts):
    linked = link_modules([parse_module(text, f"{index}.ll") for index, text in enumerate(texts)])
    verify_module(linked)
    return linked


def get(number, linkage=""):
    return f"define {linkage} i32 @get() {{\n  ret i32 {number}\n}}\n"


def linkages(module):
    return {value.name: value.linkage for value in module.variables + module.functions}


def test_only_what_is_needed_is_taken_and_made_internal():
    library = """
        @table = constant [1 x ptr] [ptr getelementptr (i8, ptr @counter, i64 1)]
        @counter = external global i32
        @unused = global i32 1
        define i32 @get() { %x = load i32, ptr @table  ret i32 %x }
        define void @spare() { ret void }"""
    linked = link(MAIN + "define linkonce_odr void @idle() { ret void }", library, "@counter = global i32 0")
    assert linkages(linked) == {"main": "external", "get": "internal", "table": "internal", "counter": "external"}
    assert linked.functions[0].body[0].instructions[0].args[-1] is linked.functions[1]
    assert linked.variables[0].initializer.args[0].args[0] is linked.variables[1]


def test_the_kernels_of_every_input_are_kept():
    assert linkages(link(get(1), MAIN)) == {"get": "external", "main": "external"}


@pytest.mark.parametrize(
    ("first", "second", "chosen"),
    [("weak", "", 2), ("", "weak", 1), ("linkonce_odr", "linkonce_odr", 1), ("available_externally", "linkonce", 2)],
)
def test_the_stronger_definition_wins(first, second, chosen):
    text = module_text(link(MAIN, get(1, first), get(2, second)))
    assert f"ret i32 {chosen}" in text and text.count("ret i32") == 1


def test_local_names_do_not_clash():
    local = "@n = internal global i32 {}\n@{} = global ptr @n\n"
    linked = link(local.format(1, "a") + "@b = external global ptr\n@c = global ptr @b", local.format(2, "b"))
    assert {v.name: v.initializer.imm for v in linked.variables if v.linkage == "internal"} == {"n": 1, "n.1": 2}


def test_constructors_are_appended():
    part = "@llvm.global_ctors = appending global [1 x ptr] [ptr @{0}]\ndefine void @{0}() {{ ret void }}"
    assert "appending global [2 x ptr] [ptr @a, ptr @b]" in module_text(link(part.format("a"), part.format("b")))


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ((MAIN, get(1), "\n" + get(2)), "2.ll:2:1: error: 'get' is also defined in 1.ll"),
        ((MAIN, "", "define i32 @get() {\n  ret void\n}"), "2.ll:2:3: error: the function returns i32"),
        ((MAIN, "@get = addrspace(1) global i8 0"), "0.ll:3:3: error: 'get' is in address space 0 here, and 1 in 1.ll"),
        (('target triple = "amdgcn--"', 'target triple = "x86_64--"'), "1.ll:1:1: error: the architecture 'x86_64' is"),
    ],
)
def test_errors_name_the_input(texts, message):
    with pytest.raises(Error) as caught:
        link(*texts)
    assert message in str(caught.value)
