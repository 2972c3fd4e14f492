/* fuzzing.c: the `fuzz` command, whose work is done in Lua. */
#include "repl/judging.h"

#include <stdlib.h>

enum { USUAL_COUNT = 1000 };

static bool read_shard(Invocation *call, json_t *flags) {
    const char *text = call->options->shard ? call->options->shard : "1/1";
    char *end;
    long shard = strtol(text, &end, 10), shards = *end == '/' ? strtol(end + 1, &end, 10) : 0;
    if (*end || shard < 1 || shard > shards)
        return diag_fail(call->diag, "--shard takes I/N with I from 1 to N, not '%s'", text);
    json_object_set_new(flags, "shard", json_integer(shard - 1));
    json_object_set_new(flags, "shards", json_integer(shards));
    return true;
}

static bool read_target(Invocation *call, json_t *flags, const char *key, const char *name,
                        const char *otherwise) {
    Target target;
    return session_target(call->session, NULL, name, otherwise, &target, call->diag) &&
           json_object_set_new(flags, key, json_string(target.name)) == 0;
}

static bool read_flags(Invocation *call, json_t *flags) {
    const Options *options = call->options;
    json_object_update_new(
        flags, json_pack("{s:I, s:I, s:b}", "seed", (json_int_t)options->seed, "count",
                         (json_int_t)(options->count < 0 ? USUAL_COUNT : options->count), "strict",
                         is_strict(call)));
    if (options->output)
        json_object_set_new(flags, "folder", json_string_nocheck(options->output));
    return expect_words(call, 0, 0) && read_shard(call, flags) &&
           read_target(call, flags, "on", options->on, "cpu") &&
           read_target(call, flags, "against", options->against ? options->against : "ref",
                       "ref") &&
           (!options->output || file_make_folders(options->output, call->diag));
}

static json_int_t integer_of(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static void display_campaign(Text *out, const json_t *summary) {
    const json_t *findings = json_object_get(summary, "findings");
    text_printf(out, "%lld graphs in %.1f s, with %zu of the %lld ops\n",
                integer_of(summary, "graphs"),
                json_number_value(json_object_get(summary, "seconds")),
                json_object_size(json_object_get(summary, "ops")), integer_of(summary, "op_count"));
    for (int verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        json_int_t count = integer_of(json_object_get(summary, "verdicts"), verdict_names[verdict]);
        if (count)
            text_printf(out, "  %lld %s\n", count, verdict_names[verdict]);
    }
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        const char *file = json_string_value(json_object_get(finding, "file"));
        text_puts_lines(out, json_string_value(json_object_get(finding, "group")));
        text_printf(out, "\n  %lld found, the first with seed %lld%s%s\n",
                    integer_of(finding, "count"), integer_of(finding, "seed"), file ? ": " : "",
                    file ? file : "");
    }
}

bool fuzz_command(Invocation *call) {
    json_t *flags = json_object(), *summary = NULL;
    if (read_flags(call, flags))
        summary =
            script_call(session_script(call->session), "tg.fuzz_command", NULL, flags, call->diag);
    json_decref(flags);
    if (!summary)
        return false;
    bool has_findings = json_array_size(json_object_get(summary, "findings")) > 0;
    call->status = verdict_status(call, has_findings ? BUG : EXACT);
    if (call->wants_json)
        session_print_json(call->session, json_incref(summary));
    else
        display_campaign(&call->out, summary);
    json_decref(summary);
    return true;
}
