/* fuzz.c: the `fuzz` command, whose work is done in Lua. */
#include "repl/commands/diff.h"

#include "base/hash.h"
#include "base/inputs.h"
#include "base/json.h"
#include "emit/emit.h"
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { USUAL_COUNT = 1000 };
enum { MOST_COMPILERS = 4 }; /* by default, since each takes a gigabyte */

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
static bool check_target(Invocation *call, const Target *target, Text *version) {
    return !target->kind->check ||
           target->kind->check(&call->session->host, target, version, call->diag);
}

static bool is_compiler_setting(const char *variable) {
    static const char *const prefixes[] = {"TGDB_", "TORCH", "PYTORCH_",   "TRITON_",
                                           "ATEN_", "IREE_", "ORT_",       "NVIDIA_TF32",
                                           "CC=",   "CXX=",  "PYTHONPATH="};
    for (int i = 0; i < COUNT_OF(prefixes); i++)
        if (str_starts_with(variable, prefixes[i]))
            return !strstr(variable, "CACHE_DIR=");
    return false;
}

/* A sum, so that the order of the parts does not matter. */
static void mix(uint64_t *sum, const char *part) {
    *sum += hash_bytes(part, strlen(part), 0);
}

static void mix_file(uint64_t *sum, const char *path) {
    ScopedText contents = {0};
    file_read(path, &contents, &(Diag){0});
    *sum += hash_bytes(text_str(&contents), contents.length, 0);
}

/* Of all that a verdict depends on besides its seed: tgdb, the compilers, scripts and settings. */
static json_t *identity_of(Invocation *call, const DiffOptions *sides, Text *versions) {
    const Host *host = &call->session->host;
    uint64_t sum = script_history(session_script(call->session));
    text_printf(versions, " %s %s %d %g %g %g %d %d", sides->on.name, sides->against.name,
                is_strict(call), host->timeout, call->options->rtol, call->options->atol,
                sides->runs, host->verifies_each_rewrite);
    VEC_EACH(rule, host->hooks.rules)
        text_printf(versions, " +%s", rule->rule.name);
    mix(&sum, text_str(versions));
    VEC_EACH(rule, host->disabled)
        mix(&sum, *rule);
    for (char **variable = environ; *variable; variable++)
        if (is_compiler_setting(*variable))
            mix(&sum, *variable);
    mix_file(&sum, "/proc/self/exe");
    for (int i = 0; i < inputs_count(); i++)
        mix_file(&sum, inputs_at(i));
    return json_sprintf("%.12s", hash_digest(&sum, sizeof sum).hex);
}

static bool read_campaign(Invocation *call, json_t *flags, const DiffOptions *sides) {
    const Options *options = call->options;
    ScopedText versions = {0}, other = {0};
    json_object_update_new(
        flags, json_pack("{s:I, s:I}", "seed", (json_int_t)options->seed, "count",
                         (json_int_t)(options->count < 0 ? USUAL_COUNT : options->count)));
    bool ok = read_shard(call, flags) && check_target(call, &sides->on, &versions) &&
              check_target(call, &sides->against, &other) &&
              (!options->output || file_make_folders(options->output, call->diag));
    text_puts(&versions, text_str(&other));
    if (ok && options->output)
        json_object_update_new(flags, json_pack("{s:o, s:o}", "folder",
                                                json_string_nocheck(options->output), "identity",
                                                identity_of(call, sides, &versions)));
    return ok;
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
    text_printf(
        out, "%lld graphs in %.1f s, with %zu of the %lld ops\n",
        json_integer_at(summary, "graphs"), json_number_value(json_object_get(summary, "seconds")),
        json_object_size(json_object_get(summary, "ops")), json_integer_at(summary, "op_count"));
    for (int verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        json_int_t count =
            json_integer_at(json_object_get(summary, "verdicts"), verdict_names[verdict]);
        if (count)
            text_printf(out, "  %lld %s\n", count, verdict_names[verdict]);
    }
    const json_t *unchecked = json_object_get(summary, "unchecked");
    for (size_t i = 0; i < json_array_size(unchecked); i++) {
        text_printf(out, "  not checked: %s: ", json_text_at(json_array_get(unchecked, i), "what"));
        text_puts_lines(out, json_text_at(json_array_get(unchecked, i), "why"));
        text_puts(out, "\n");
    }
    json_int_t reused = json_integer_at(summary, "reused"),
               other_logs = json_integer_at(summary, "other_logs");
    if (reused || other_logs)
        text_printf(out, "  %lld reused from an earlier run\n", reused);
    if (other_logs)
        text_printf(out, "  left aside: %lld log%s of another compiler, script or setting\n",
                    other_logs, plural(other_logs));
    display_rules(out, json_object_get(summary, "rules"), target);
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        const char *file = json_text_at(finding, "file");
        text_puts_lines(out, json_text_at(finding, "group"));
        text_printf(out, "\n  %lld found, the first with seed %lld%s%s\n",
                    json_integer_at(finding, "count"), json_integer_at(finding, "seed"),
                    file ? ": " : "", file ? file : "");
    }
}

static bool fuzz_command(Invocation *call) {
    const Options *options = call->options;
    DiffOptions sides;
    Subject subject = {.on = options->on, .against = options->against};
    if (options->settings.count || options->graph >= 0)
        return diag_fail(call->diag,
                         "fuzz makes its own graphs, so has no use for --set or --graph");
    if (!expect_words(call, 0, 0) || !diff_options(call, &subject, NULL, &sides))
        return false;
    json_t *flags = side_flags(call, &sides), *summary = NULL;
    int cores = process_core_count();
    if (sides.on.kind->compiles_slowly && !call->session->host.threads)
        json_object_set_new(flags, "jobs",
                            json_integer(cores < MOST_COMPILERS ? cores : MOST_COMPILERS));
    if (read_campaign(call, flags, &sides))
        summary =
            script_call(session_script(call->session), "tg.commands.fuzz", NULL, flags, call->diag);
    json_decref(flags);
    if (!summary)
        return false;
    if (json_is_array(json_object_get(summary, "rules"))) /* Lua has one kind of empty table */
        json_object_set_new(summary, "rules", json_object());
    bool has_findings = json_array_size(json_object_get(summary, "findings")) > 0;
    bool is_whole = json_array_size(json_object_get(summary, "unchecked")) == 0;
    call->status = verdict_status(has_findings ? BUG : is_whole ? EXACT : UNSURE, false);
    if (call->wants_json)
        session_print_json(call->session, json_incref(summary));
    else
        display_campaign(&call->out, summary, &sides.on);
    json_decref(summary);
    return true;
}

const Command fuzz_commands[] = {
    {"fuzz", NULL, fuzz_command, JOBS, ANYWHERE | FILLS_FOLDER, TARGETS,
     "fuzz [--on T] [--seed S] [--count N] [--shard I/N] [-o FOLDER]",
     "judge random graphs, and reduce and group the findings",
     "fuzz --on cpu --count 1000 -o found"},
    {NULL},
};
