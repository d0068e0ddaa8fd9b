"""LLVM IR: types, values, readers and analyses."""
