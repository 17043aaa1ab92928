/* The memory of Arm's MPS2 boards with a Cortex-M3, M4 or M7. The weights stay with the code. */
MEMORY {
    CODE (rx) : ORIGIN = 0x00000000, LENGTH = 4M
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 4M
}

ENTRY(reset)

SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > CODE
    .bss : { bss_start = .; *(.bss*) . = ALIGN(4); bss_end = .; } > RAM
    .data : { *(.data*) } > RAM
    /DISCARD/ : { *(.ARM.exidx*) }
    stack_top = ORIGIN(RAM) + LENGTH(RAM);
}

ASSERT(SIZEOF(.data) == 0, "start.S does not copy initialised data")
