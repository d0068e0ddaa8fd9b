; Most of the assembler's language, in one file that llvm-mc accepts too.
	.amdgcn_target "amdgcn-amd-amdhsa--gfx90a:xnack-"
	.amdhsa_code_object_version 5
	.set lanes, 64
	stride = lanes * 4 | 1  // operators bind as in GNU as
	.text
	.hidden helper
	.weak helper
	.p2align 2
	.type helper,@function
helper:
	v_add_u32 v0, stride, v0 /* no suffix */
	v_cndmask_b32 v0, v1, v2, vcc
	v_mul_f32 v1, 1.5, v0
	v_fma_f64 v[2:3], -v[2:3], |v[4:5]|, 0.5 clamp
	v_mov_b32 v1, v0 row_shr:1 bound_ctrl:0
	v_and_b32_sdwa v1, v0, v2 src0_sel:BYTE_1
	ds_swizzle_b32 v0, v1 offset:swizzle(BITMASK_PERM, "01pip")
	s_getreg_b32 s0, hwreg(HW_REG_MODE, 4, 2)
	s_waitcnt vmcnt(0) & lgkmcnt(1)
	s_setpc_b64 s[30:31]
.Lhelper_end:
	.size helper, .Lhelper_end-helper

	.globl kernel
	.p2align 8
	.type kernel,@function
kernel:
	s_load_dwordx2 s[0:1], s[4:5]
1:	s_sub_u32 s2, s2, later-1
	s_cbranch_scc0 1b
	s_cbranch_execz 1f
	s_getpc_b64 s[6:7]
	s_add_u32 s6, s6, table@rel32@lo+4
	s_addc_u32 s7, s7, table@rel32@hi+12
	s_getpc_b64 s[6:7]
	s_add_u32 s6, s6, "odd name"@gotpcrel32@lo+4
	s_addc_u32 s7, s7, "odd name"@gotpcrel32@hi+12
	s_getpc_b64 s[6:7]
.Lpost:
	s_add_u32 s6, s6, (helper_start-.Lpost)&4294967295
	s_addc_u32 s7, s7, (helper_start-.Lpost)>>32
1:	global_atomic_add v1, v[2:3], v4, off offset:-8 glc
	s_endpgm
	.size kernel, .-kernel
	.long 0xffffffff

	.section .rodata,"a",@progbits
	.p2align 6
	.amdhsa_kernel kernel
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_next_free_vgpr max(totalnumvgprs(agprs, .amdgcn.next_free_vgpr), 1)
		.amdhsa_next_free_sgpr .amdgcn.next_free_sgpr
		.amdhsa_accum_offset alignto(6, 4)
		.amdhsa_uses_dynamic_stack (later > 0) && or(0, 1)
	.end_amdhsa_kernel
table:
	.byte 1, -1, 0b11, 017
	.short -7 / 2, -7 % 2
	.ascii "a;\"\\\n\101"
	.asciz "z"
	.p2align 3, 0xee
	.quad 0xfedcba9876543210, ~0 >> 4
	.fill 3, 2, 0x1234
	.zero 5

	.data
	.globl "odd name"
"odd name":
	.quad table+4, kernel
	.bss
	.zero 100

	.set later, first + 1000
	.set first, 24
	.set agprs, 16
	.set helper_start, .Lhelper_end - 64

	.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: kernel
    .symbol: kernel.kd
    .kernarg_segment_size: 8
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 34
    .vgpr_count: 24
    .max_flat_workgroup_size: 0x100
    .uses_dynamic_stack: true
    .args:
      - {.name: !str y, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}
...
	.end_amdgpu_metadata
