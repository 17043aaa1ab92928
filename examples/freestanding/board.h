/* What start.S gives a program. Returning from main() stops the emulator, with success only for 0. */
#ifndef BOARD_H
#define BOARD_H

void board_print(const char *text);

#endif
