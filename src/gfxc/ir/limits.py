"""How large an input may be. docs/limits.md lists these."""

from typing import Final

MAX_INPUT_BYTES: Final = 1 << 29
MAX_STORED_BYTES: Final = 1 << 28  # of data in a code object
MAX_NESTING: Final = 100  # of types, constants and metadata, which are read by recursion
MAX_METADATA_DEPTH: Final = 32  # of a code object's
MAX_INT_BITS: Final = 8192
MAX_VECTOR_COUNT: Final = 4096
MAX_TYPE_NODES: Final = 1 << 18
MAX_TYPE_SIZE: Final = 1 << 48
MAX_ALIGN: Final = 1 << 32
MAX_VALUE_BYTES: Final = 1 << 16
MAX_VALUE_MEMBERS: Final = 1 << 13
MAX_EXPRESSION_SIZE: Final = 1 << 20
MAX_LOOP_DEPTH: Final = 256
MAX_BRANCH_DEPTH: Final = 512  # of those that lanes take apart: each keeps a mask live in all blocks within it
MAX_EXPANSION: Final = 500_000  # IR instructions that one pass adds to a function
MAX_FUNCTION_NODES: Final = 500_000  # machine instructions, before any are combined
