"""LLVM 23's cost model for amdgcn, as rules. `instructions.function_costs` is the way in."""
