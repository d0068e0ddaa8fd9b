"""AMD's code object manager, with which ROCm's runtimes read kernels, reads ours."""

import ctypes as c
import ctypes.util

import pytest
from support import ROOT

import gfxc

LIBRARY = ctypes.util.find_library("amd_comgr")
pytestmark = pytest.mark.skipif(LIBRARY is None, reason="needs Debian's libamd-comgr2")

# From amd_comgr.h. Every handle is a 64-bit number.
RELOCATABLE, EXECUTABLE = 7, 8
STRING, MAP, LIST = 1, 2, 3
SYMBOL_TYPE, SYMBOL_SIZE = 2, 3
OBJECT, FUNCTION = 1, 2
Handle = c.c_uint64


def call(name, *args):
    assert getattr(c.CDLL(LIBRARY), f"amd_comgr_{name}")(*args) == 0, name


def fetch(name, *args):
    """What a function gives in its last argument."""
    result = Handle()
    call(name, *args, c.byref(result))
    return result


def text(name, handle):
    size = c.c_size_t()
    call(name, handle, c.byref(size), None)
    buffer = c.create_string_buffer(size.value)
    call(name, handle, c.byref(size), buffer)
    return buffer.value.decode()


def tree(node):
    kind = fetch("get_metadata_kind", node).value
    if kind == STRING:
        return text("get_metadata_string", node)
    if kind == LIST:
        count = fetch("get_metadata_list_size", node).value
        return [tree(fetch("index_list_metadata", node, c.c_size_t(index))) for index in range(count)]
    assert kind == MAP
    entries = {}

    @c.CFUNCTYPE(c.c_int, Handle, Handle, c.c_void_p)
    def note(key, value, _):
        entries[tree(Handle(key))] = tree(Handle(value))
        return 0

    call("iterate_map_metadata", node, note, None)
    return entries


@pytest.mark.parametrize("version", [5, 6])
@pytest.mark.parametrize("kind", [RELOCATABLE, EXECUTABLE])
@pytest.mark.parametrize("mcpu", ["gfx700", "gfx803", "gfx906", "gfx90a:sramecc+:xnack-", "gfx1010", "gfx1030"])
def test_metadata_and_symbols(mcpu, kind, version):
    code = gfxc.compile((ROOT / "examples/saxpy.ll").read_text(), mcpu=mcpu, code_object_version=version)
    content = code.obj if kind == RELOCATABLE else code.hsaco
    data = fetch("create_data", kind)
    call("set_data", data, c.c_size_t(len(content)), content)

    metadata = tree(fetch("get_data_metadata", data))
    (kernel,) = metadata["amdhsa.kernels"]
    assert metadata["amdhsa.target"] == f"amdgcn-amd-amdhsa--{mcpu}"
    assert (kernel[".name"], kernel[".vgpr_count"]) == ("saxpy", str(code.kernels["saxpy"].vgprs))
    assert [each[".offset"] for each in kernel[".args"][:4]] == ["0", "8", "16", "20"]

    descriptor = fetch("symbol_lookup", data, kernel[".symbol"].encode())  # valid until the next look-up
    assert fetch("symbol_get_info", descriptor, SYMBOL_TYPE).value == OBJECT
    assert fetch("symbol_get_info", descriptor, SYMBOL_SIZE).value == 64
    entry = fetch("symbol_lookup", data, b"saxpy")
    assert fetch("symbol_get_info", entry, SYMBOL_TYPE).value == FUNCTION
