/* Start-up code for a Cortex-M. It prints and exits by semihosting, which an emulator or a debugger serves. */
    .syntax unified
    .thumb

    .equ CPACR, 0xe000ed88
    .equ SYS_WRITE0, 0x04
    .equ SYS_EXIT, 0x18
    .equ EXITED, 0x20026
    .equ FAILED, 0x20023

    .section .vectors, "a"
    .word stack_top, reset, fault, fault

    .text
    .global reset
    .thumb_func
reset:
#ifdef __ARM_FP
    ldr r0, =CPACR              /* switch the FPU on */
    ldr r1, =0xf << 20
    str r1, [r0]
    dsb
    isb
#endif
    ldr r0, =bss_start
    ldr r1, =bss_end
    movs r2, #0
1:  cmp r0, r1
    itt lo
    strlo r2, [r0], #4
    blo 1b
    bl main
    ldr r1, =EXITED
    cbz r0, 2f
    .thumb_func
fault:
    ldr r1, =FAILED
2:  movs r0, #SYS_EXIT
    bkpt 0xab
    b .

    .global board_print
    .thumb_func
board_print:
    mov r1, r0
    movs r0, #SYS_WRITE0
    bkpt 0xab
    bx lr
