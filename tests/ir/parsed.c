#include "tests/ir/parsed.h"

#include "tests/support/allocators.h"
#include "tests/support/test.h"

typedef struct job {
    parsed *out;
    const char *text;
    size_t length;
    parse_settings settings;
} job;

static void run_job(void *argument) {
    job *j = argument;
    tg_module *module = &j->out->module;
    tg_module_init(module, j->settings.allocator, &j->out->trap);
    tg_builder b = {.module = module, .region = module->main};
    tg_parse(&b, j->settings.name ? j->settings.name : "test.tg", j->text, j->length, j->settings.hooks);
    if (j->settings.pass) j->settings.pass(module);
    tg_verify(module);
    tg_text text = {.arena = &module->arena};
    tg_module_print(&text, module, 0);
    j->out->printed = strchr(tg_text_string(&text), '\n') + 1;
}

tg_status parse_and_print(parsed *out, const char *text, size_t length, parse_settings settings) {
    *out = (parsed){0};
    char *copy = length ? memcpy(guarded_allocator.allocate(guarded_allocator.user, length, 1), text, length) : NULL;
    tg_status status = tg_try(&out->trap, run_job, &(job){out, copy, length, settings});
    if (copy) guarded_allocator.release(guarded_allocator.user, copy, length);
    return status;
}

void expect_parsed(parsed *out, const char *text, parse_settings settings) {
    ck_assert_msg(parse_and_print(out, text, strlen(text), settings) == TG_OK, "%s", out->trap.error.message);
}
