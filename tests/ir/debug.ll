define i32 @twice(i32 %x) !dbg !3 {
    #dbg_value(i32 %x, !6, !DIExpression(DW_OP_plus_uconst, 1), !8)
  %y = add i32 %x, %x, !dbg !8
    #dbg_value(!DIArgList(i32 %x, i32 %y), !6, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus), !8)
  %z = call i32 @llvm.ctpop.i32(i32 %y), !dbg !8
  ret i32 %z
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, producer: "a (b", emissionKind: FullDebug)
!1 = !DIFile(filename: "twice.c", directory: "/, )")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "twice", scope: !1, file: !1, line: 1, type: !4, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !{})
!4 = !DISubroutineType(types: !{!5, null})
!5 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!6 = !DILocalVariable(name: "x", arg: 1, scope: !3, file: !1, line: 1, type: !5)
!7 = distinct !DILexicalBlock(scope: !3, file: !1, line: 2, column: 1)
!8 = !DILocation(line: 12, column: 5, scope: !7)
