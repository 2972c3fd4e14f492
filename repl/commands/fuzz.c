/* fuzz.c: the `fuzz` command, whose work is done in Lua. */
#include "repl/commands/diff.h"

#include "emit/emit.h"
#include <dirent.h>
#include <stdlib.h>
#include <string.h>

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

/* A missing target is found here, since later it would look like a graph that it cannot take. */
static bool read_target(Invocation *call, const char *name, const char *otherwise, Target *target) {
    Text found = {0};
    bool ok = session_target(call->session, NULL, name, otherwise, target, call->diag) &&
              (!target->kind->check ||
               target->kind->check(&call->session->host, target, &found, call->diag));
    text_free(&found);
    return ok;
}

static json_int_t integer_of(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

/* Each shard has a log of its own, and goes by all that there are for its two targets. */
static void add_logs(json_t *flags, const char *folder, const DiffOptions *sides) {
    Arena arena = {0};
    char *stem = arena_printf(&arena, "%s-%s-", sides->on.name, sides->against.name);
    for (char *colon; (colon = strchr(stem, ':'));)
        *colon = '_';
    const char *own = arena_printf(&arena, "%s/%s%lld-of-%lld.log", folder, stem,
                                   integer_of(flags, "shard") + 1, integer_of(flags, "shards"));
    json_object_set_new(flags, "folder", json_string_nocheck(folder));
    json_object_set_new(flags, "log", json_string_nocheck(own));
    DIR *listing = opendir(folder);
    for (const struct dirent *file; listing && (file = readdir(listing));)
        if (str_starts_with(file->d_name, stem) && str_ends_with(file->d_name, ".log"))
            json_array_append_new(
                json_object_get(flags, "logs"),
                json_string_nocheck(arena_printf(&arena, "%s/%s", folder, file->d_name)));
    if (listing)
        closedir(listing);
    arena_release(&arena);
}

static bool read_campaign(Invocation *call, json_t *flags, const DiffOptions *sides) {
    const Options *options = call->options;
    json_object_update_new(
        flags, json_pack("{s:I, s:I, s:[]}", "seed", (json_int_t)options->seed, "count",
                         (json_int_t)(options->count < 0 ? USUAL_COUNT : options->count), "logs"));
    if (!read_shard(call, flags) ||
        (options->output && !file_make_folders(options->output, call->diag)))
        return false;
    if (options->output)
        add_logs(flags, options->output, sides);
    return true;
}

static void display_rules(Text *out, const json_t *reached, const Target *target) {
    text_printf(out, "  it reached %zu rules", json_object_size(reached));
    const char *separator = ", and not ";
    for (Pass pass = 0; target->kind->uses_own_passes && pass < PASS_COUNT; pass++) {
        for (int i = 0; pipeline_pass(pass)->rule_at(i); i++) {
            const char *name = pipeline_pass(pass)->rule_at(i)->name;
            if (!json_object_get(reached, name) && !str_ends_with(name, "-OP")) {
                text_printf(out, "%s%s", separator, name);
                separator = ", ";
            }
        }
    }
    text_puts(out, "\n");
}

static void display_campaign(Text *out, const json_t *summary, const Target *target) {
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
    display_rules(out, json_object_get(summary, "rules"), target);
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        const char *file = json_string_value(json_object_get(finding, "file"));
        text_puts_lines(out, json_string_value(json_object_get(finding, "group")));
        text_printf(out, "\n  %lld found, the first with seed %lld%s%s\n",
                    integer_of(finding, "count"), integer_of(finding, "seed"), file ? ": " : "",
                    file ? file : "");
    }
}

static bool fuzz_command(Invocation *call) {
    const Options *options = call->options;
    DiffOptions sides = {0};
    if (!expect_words(call, 0, 0) || !read_target(call, options->on, "cpu", &sides.on) ||
        !read_target(call, options->against ? options->against : "ref", "ref", &sides.against))
        return false;
    json_t *flags = side_flags(call, &sides), *summary = NULL;
    if (read_campaign(call, flags, &sides))
        summary =
            script_call(session_script(call->session), "tg.commands.fuzz", NULL, flags, call->diag);
    json_decref(flags);
    if (!summary)
        return false;
    if (json_is_array(json_object_get(summary, "rules"))) /* Lua has one kind of empty table */
        json_object_set_new(summary, "rules", json_object());
    bool has_findings = json_array_size(json_object_get(summary, "findings")) > 0;
    call->status = verdict_status(has_findings ? BUG : EXACT, false);
    if (call->wants_json)
        session_print_json(call->session, json_incref(summary));
    else
        display_campaign(&call->out, summary, &sides.on);
    json_decref(summary);
    return true;
}

const Command fuzz_commands[] = {
    {"fuzz", NULL, fuzz_command, JOBS, ANYWHERE, TARGETS,
     "fuzz [--on T] [--seed S] [--count N] [--shard I/N] [-o FOLDER]",
     "judge random graphs, and reduce and group the findings",
     "fuzz --on cpu --count 1000 -o found"},
    {NULL},
};
