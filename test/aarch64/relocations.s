// Each way to reach a symbol gives the same value. The status counts those that don't.
// Each is in another section, or the assembler would need no relocation.
// RUN: %as_native --with=clang %s | FileCheck %s
// CHECK: status 0

  .macro expect value
  cmp x0, \value
  cinc w19, w19, ne
  .endm

  .globl main
  .type main, %function
main:
  stp x19, x30, [sp, -16]!
  mov w19, 0

  adrp x0, bytes + 5000
  add x0, x0, :lo12:bytes + 5000
  adrp x2, pointer
  ldr x1, [x2, :lo12:pointer]
  add x1, x1, 2500
  add x1, x1, 2500
  expect x1

  adrp x2, bytes
  ldrb w0, [x2, :lo12:bytes + 1]
  expect 2
  ldrh w0, [x2, :lo12:bytes + 2]
  expect 3
  ldr w0, [x2, :lo12:bytes + 4]
  expect 4
  ldr x0, [x2, :lo12:bytes + 8]
  expect 5
  ldr q0, [x2, :lo12:bytes + 16]
  fmov x0, d0
  expect 6

  ldr x0, literal
  expect 7
  adr x0, literal
  ldr x0, [x0]
  expect 7
  movz x0, :prel_g1:literal
  movk x0, :prel_g0_nc:literal + 4
  adr x1, . - 8
  ldr x0, [x0, x1]
  expect 7

  // Through the GOT, from the page, from its start, and from here.
  adrp x3, :got:bytes
  ldr x3, [x3, :got_lo12:bytes]
  adrp x0, pointer
  ldr x0, [x0, :lo12:pointer]
  expect x3
  adrp x0, _GLOBAL_OFFSET_TABLE_
  ldr x0, [x0, :gotpage_lo15:bytes]
  expect x3

  adrp x2, distances
  add x2, x2, :lo12:distances
  ldr x0, [x2]
  add x0, x0, x2
  expect x3
  ldrsw x0, [x2, 8]!
  add x0, x0, x2
  expect x3
  ldrsh x0, [x2, 4]!
  add x0, x0, x2
  expect x3

  mov x0, 0
  cbz x0, forward
  add w19, w19, 1
back:
  tbz x0, 3, further
  add w19, w19, 1
again:
  mov x0, -8
  bl distant
  expect 8

  mov w0, w19
  ldp x19, x30, [sp], 16
  ret

  .section .text.other, "ax"
  .p2align 3
literal: .quad 7
forward: b.al back
further: b again
distant: b labs

  .data
  .p2align 5
  .globl bytes
bytes: .byte 1, 2
  .hword 3
  .word 4
  .quad 5, 6, 0
pointer: .quad bytes

  .section .data.other, "aw"
  .p2align 3
distances:
  .quad bytes - .
  .word bytes - .
  .hword bytes - .
  .section .note.GNU-stack, ""
