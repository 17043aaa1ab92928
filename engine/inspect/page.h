/* The files of page/ as one HTML text, which the build makes. "@data@" stands where the JSON goes. */
#ifndef TG_ENGINE_INSPECT_PAGE_H
#define TG_ENGINE_INSPECT_PAGE_H

extern const char *const tg_report_page;

#endif
