/* How the tiles of a long row learn the total before them, within the launch that scans them. Each tile publishes its
 * own total. The last of every 32 also publishes theirs, the last of every 32 such groups theirs, and so on. A tile
 * takes from each level the totals that come before it in its group. So the order of the arithmetic follows from its
 * number alone, and it waits for no long chain.
 *
 * Tiles are dealt by ticket, so one waits only for tiles that are running already. Each word that is published holds a
 * flag beside 32 bits of a total, so nothing needs a fence. */
#ifndef TG_CODEGEN_CUDA_SCAN_RELAY_H
#define TG_CODEGEN_CUDA_SCAN_RELAY_H

#include "codegen/cuda/schedule.h"

/* A variant that clears the relay's memory, unless rows are single tiles, and then goes on with `scan`. */
tg_cuda_variant tg_with_relay(tg_sizes *sizes, const tg_kernel *kernel, tg_size tiles_per_line,
                              const tg_cuda_variant *scan);

/* For one thread of each block: an i64 that counts from 0. */
LLVMValueRef tg_take_ticket(const tg_frame *frame);
/* For a whole warp, whose lanes all have the tile's `total`. Gives each the total of the tiles before it. */
LLVMValueRef tg_relay_total(const tg_frame *frame, LLVMValueRef line, LLVMValueRef tile, LLVMValueRef tiles_per_line,
                            LLVMValueRef total);

/* The running value, each lane's own included, in each group of lanes. `member` counts from a group's first lane, and
 * is below `largest`. The whole warp must reach it. */
LLVMValueRef tg_scan_lanes(const tg_frame *frame, LLVMValueRef value, LLVMValueRef member, int largest);

#endif
