/* Files and images, within a graph. These run on the host, and cannot be compiled ahead of time. */
#ifndef TENGRA_OPS_IO_H
#define TENGRA_OPS_IO_H

#include <tengra/apply.h>

/* The bytes of the file that a string scalar names, read on each run. */
TG_API tg_value tg_read_file_at(tg_loc where, tg_graph *graph, tg_value filename);
#define tg_read_file(...) tg_read_file_at(TG_HERE, __VA_ARGS__)

/* A PNG or a JPEG, whichever a string scalar holds, as [height, width, channels]. `channels` is 1, 3 or 4, or 0 for the
 * image's own. `dtype` is u8 or u16, or for the first also f32, in [0, 1]. `ratio` shrinks a JPEG by 1, 2, 4 or 8. */
TG_API tg_value tg_decode_image_at(tg_loc where, tg_graph *graph, tg_value contents, int channels, tg_dtype dtype);
#define tg_decode_image(...) tg_decode_image_at(TG_HERE, __VA_ARGS__)
TG_API tg_value tg_decode_png_at(tg_loc where, tg_graph *graph, tg_value contents, int channels, tg_dtype dtype);
#define tg_decode_png(...) tg_decode_png_at(TG_HERE, __VA_ARGS__)
TG_API tg_value tg_decode_jpeg_at(tg_loc where, tg_graph *graph, tg_value contents, int channels, int ratio);
#define tg_decode_jpeg(...) tg_decode_jpeg_at(TG_HERE, __VA_ARGS__)

#endif
