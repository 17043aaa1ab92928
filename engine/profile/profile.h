/* What the parts of the public profile share. */
#ifndef TG_ENGINE_PROFILE_PROFILE_H
#define TG_ENGINE_PROFILE_PROFILE_H

#include <tengra/profile.h>

#include "codegen/profile/recorder.h"

/* NULL for NULL. */
tg_recorder *tg_recorder_of(const tg_profile *profile);

/* After tg_profile_read(): its sites with those that were never called, in program order, and then NULL. */
const tg_profile_site *const *tg_profile_every_site(const tg_profile *profile);

/* With the sizes of its last call. */
const char *tg_site_shapes(tg_arena *arena, const tg_site *site);
const char *tg_profile_table(tg_arena *arena, const tg_profile_summary *summary, double peak_flops);
void tg_write_trace(tg_arena *arena, const tg_records *records, const char *path);

#endif
