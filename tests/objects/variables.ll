; Each kind of initializer, linkage and reference.

%record = type { i8, i64, <3 x i16>, ptr addrspace(1), half }

@counter = addrspace(1) global i32 7, align 4
@zeros = protected addrspace(1) global [100 x i64] zeroinitializer, align 64
@unset = internal addrspace(1) global i32 undef, align 4
@text = private addrspace(4) constant [6 x i8] c"h\FF\00\22o\00", align 1
@bits = hidden addrspace(4) constant <10 x i1> <i1 1, i1 0, i1 1, i1 1, i1 0, i1 0, i1 0, i1 0, i1 0, i1 1>, align 2
@wide = weak addrspace(4) constant [2 x i72] [i72 -2, i72 1180591620717411303424], align 8
@floats = addrspace(4) constant <{ bfloat, double, float }> <{ bfloat 1.5, double -0.1, float 0x7FF8000000000000 }>, align 1
@cast = addrspace(4) constant <2 x i16> bitcast (i32 65538 to <2 x i16>), align 4
@record = addrspace(1) global %record { i8 1, i64 -1, <3 x i16> <i16 1, i16 poison, i16 3>,
    ptr addrspace(1) getelementptr ([100 x i64], ptr addrspace(1) @zeros, i64 0, i64 3), half 2.0 }, align 8
@pointers = protected addrspace(4) constant [4 x ptr] [ptr @helper, ptr addrspacecast (ptr addrspace(1) @counter to ptr),
    ptr addrspacecast (ptr addrspace(4) getelementptr (i8, ptr addrspace(4) @text, i64 2) to ptr), ptr @maybe], align 8
@number = addrspace(1) global i64 add (i64 ptrtoint (ptr addrspace(1) @unset to i64), i64 -4), align 8
@null = addrspace(1) global ptr addrspace(3) addrspacecast (ptr null to ptr addrspace(3)), align 4
@placed = addrspace(1) global i16 5, section "mine", align 2
@llvm.compiler.used = appending addrspace(1) global [1 x ptr] [ptr @helper], section "llvm.metadata"

@second = alias i32, ptr addrspace(1) @counter

declare extern_weak void @maybe()

define internal void @helper() {
  ret void
}

define amdgpu_kernel void @reader(ptr addrspace(1) %out, i64 %index) "amdgpu-no-implicitarg-ptr" {
  %count = load i32, ptr addrspace(1) @counter
  store volatile i32 %count, ptr addrspace(1) @zeros
  %place = getelementptr i8, ptr addrspace(4) @text, i64 %index
  %letter = load i8, ptr addrspace(4) %place
  store i8 %letter, ptr addrspace(1) %out
  ret void
}
