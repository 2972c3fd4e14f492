/* info.c: the `info` command. */
#include "repl/commands.h"
#include "repl/commands/rules.h"
#include "step/json.h"
#include "target/python/bridge.h"

#include <inttypes.h>
#include <string.h>

static void show_passes(Text *out, json_t *rows, Session *session) {
    const Stepper *stepper = &session->stepper;
    int width = 14;
    VEC_EACH(pass, stepper->stages.passes)
        width = (int)strlen(pass->name) > width ? (int)strlen(pass->name) : width;
    for (int pass = 0; pass < stepper->stages.passes.count; pass++) {
        int count = stages_rewrites_through(&stepper->stages, pass) -
                    stages_rewrites_through(&stepper->stages, pass - 1);
        text_printf(out, "%s %-*s %6d rewrite%-1s  %s\n", pass == stepper->place.pass ? "=>" : "  ",
                    width, stepper->stages.passes.items[pass].name, count, plural(count),
                    stepper->stages.passes.items[pass].summary);
        json_array_append_new(rows, json_pack("{s:o, s:i}", "name",
                                              json_text(stepper->stages.passes.items[pass].name),
                                              "rewrites", count));
    }
}

static void show_rules(Text *out, json_t *rows, Session *session) {
    text_printf(out, "%-14s %-20s %5s  %s\n", "pass", "rule", "uses", "state");
    ListedRule listed;
    for (int i = 0; (listed = rule_at(session, i)).rule; i++) {
        const Rule *rule = listed.rule;
        int uses = 0;
        VEC_EACH(rewrite, session->stepper.stages.log)
            uses += rule_answers_to(rule, rewrite->rule);
        const char *state = rule->is_required                         ? "required"
                            : disabled_place(session, rule->name) < 0 ? "enabled"
                                                                      : "disabled";
        text_printf(out, "%-14s %-20s %5d  %-8s  %s\n", pass_names[listed.pass], rule->name, uses,
                    state, rule->summary);
        json_array_append_new(rows, json_pack("{s:o, s:s, s:i, s:s}", "name", json_text(rule->name),
                                              "pass", pass_names[listed.pass], "uses", uses,
                                              "state", state));
    }
}

static int64_t bytes_moved(const Program *program, const Kernel *kernel) {
    int64_t bytes = 0;
    VEC_EACH(id, kernel->reads)
        bytes += buffer_bytes(&program->buffers.items[*id]);
    VEC_EACH(id, kernel->writes)
        bytes += buffer_bytes(&program->buffers.items[*id]);
    return bytes;
}

static void show_cost(Text *out, json_t *row, const Recording *timed, int64_t bytes, int id) {
    double seconds = id < timed->seconds.count ? timed->seconds.items[id] : 0;
    text_printf(out, "%11" PRId64 " bytes ", bytes);
    json_object_set_new(row, "bytes", json_integer(bytes));
    if (seconds > 0 && timed->copy_rate > 0) {
        double share = (double)bytes / seconds / timed->copy_rate;
        text_printf(out, "%9.1f us %4.0f%% of a copy ", seconds * 1e6, 100 * share);
        json_object_update_new(row, json_pack("{s:f, s:f}", "seconds", seconds, "share", share));
    }
}

static void show_launch(Text *out, json_t *row, const StageKernel *kernel, int id,
                        const Session *session) {
    json_t *seconds = json_object_get(kernel->details, "seconds");
    bool is_here = live_is_stopped(session) && session->live.stop.launch == id;
    text_printf(out, "%s%3d ", !live_is_stopped(session) ? "" : is_here ? "=>" : "  ", id);
    if (json_is_number(seconds)) {
        text_printf(out, "%9.1f us ", json_number_value(seconds) * 1e6);
        json_object_set(row, "seconds", seconds);
    }
    text_printf(out, "%-36s", kernel->name);
}

/* Where the kernels cannot be run, they are listed without times. */
static void show_kernels(Text *out, json_t *rows, Session *session) {
    const Stages *stages = &session->stepper.stages;
    json_t *kernels = kernels_as_json(stages);
    json_array_extend(rows, kernels);
    json_decref(kernels);
    ScopedRecording timed = {0};
    Target target;
    if (session_compiler(session, session->graph, NULL, &target, &(Diag){0}) &&
        target.kind->runs_patches)
        target_run(&session->host, &target, session->graph, &(Request){.is_timed = true}, &timed,
                   &(Diag){0});
    for (int id = 0; id < stages->kernels.count; id++) {
        const StageKernel *kernel = &stages->kernels.items[id];
        if (stages->lowering) {
            const Program *program = stages->lowering->program;
            text_printf(out, "%-36s ", kernel->name);
            show_cost(out, json_array_get(rows, (size_t)id), &timed,
                      bytes_moved(program, program->kernels.items[id]), id);
            shape_print(out, &program->kernels.items[id]->space);
        } else {
            show_launch(out, json_array_get(rows, (size_t)id), kernel, id, session);
        }
        VEC_EACH(source, kernel->sources)
            text_printf(out, " %s", node_name(*source));
        text_puts(out, "\n");
    }
}

static void show_foreign_buffers(Text *out, json_t *rows, json_t *buffers) {
    size_t place;
    json_t *one;
    json_array_extend(rows, buffers);
    json_array_foreach(buffers, place, one) {
        const char *name = json_text_at(one, "name"), *memory = json_text_at(one, "memory"),
                   *node = json_text_at(one, "node");
        text_printf(out, "%-10s %10lld bytes  %s%s%s, written by %s", name,
                    json_integer_at(one, "bytes"), json_text_at(one, "type"), *node ? ", for " : "",
                    node, json_text_at(one, "kernel"));
        if (!str_equal(name, memory))
            text_printf(out, ", in the memory of %s", memory);
        text_puts(out, "\n");
    }
}

static void show_buffers(Text *out, json_t *rows, Session *session) {
    if (!session->stepper.stages.lowering) {
        show_foreign_buffers(out, rows, json_object_get(session->stepper.stages.record, "buffers"));
        return;
    }
    const Program *program = session->stepper.stages.lowering->program;
    int64_t needed = 0, unshared = 0;
    VEC_EACH(buffer, program->buffers) {
        const Buffer *owner = &program->buffers.items[buffer->slot];
        text_printf(out, "%-24s %10" PRId64 " bytes  ", value_name(buffer->value),
                    buffer_bytes(buffer));
        value_print_type(out, buffer->value);
        if (buffer->value->node->input)
            text_puts(out, ", an input");
        else if (buffer->first_writer >= 0)
            text_printf(out, ", written by k%d", buffer->first_writer);
        if (owner != buffer)
            text_printf(out, ", in the memory of %s", value_name(owner->value));
        text_puts(out, "\n");
        json_array_append_new(rows, json_pack("{s:s, s:I, s:s}", "name", value_name(buffer->value),
                                              "bytes", (json_int_t)buffer_bytes(buffer), "memory",
                                              value_name(owner->value)));
        unshared += buffer_bytes(buffer);
        needed += owner == buffer ? buffer_bytes(buffer) : 0;
    }
    text_printf(out, "%" PRId64 " bytes in all; %" PRId64 " without reuse\n", needed, unshared);
}

static void show_breakpoints(Text *out, json_t *rows, Session *session) {
    VEC_EACH(one, session->breakpoints) {
        text_printf(out, "%d  ", one->number);
        breakpoint_describe(out, one);
        text_puts(out, one->is_disabled ? ", disabled" : "");
        text_puts(out, "\n");
        json_array_append_new(
            rows, json_pack("{s:i, s:s, s:o, s:o, s:b}", "number", one->number, "kind",
                            break_kind_names[one->kind], "name", json_text(one->name), "condition",
                            json_text(one->condition), "is_enabled", !one->is_disabled));
    }
}

static void show_functions(Text *out, json_t *rows, Session *session) {
    const char *key;
    json_t *row;
    json_object_foreach(session->live.functions, key, row) {
        json_int_t calls = json_integer_at(row, "calls"),
                   again = json_integer_at(row, "recompiles");
        text_printf(out, "%-32s %6lld call%-1s %4lld recompile%-1s  ", json_text_at(row, "name"),
                    calls, plural(calls), again, plural(again));
        text_puts_lines(out, json_text_at(row, "source") ? json_text_at(row, "source") : "");
        if (json_is_integer(json_object_get(row, "rank")))
            text_printf(out, ", on rank %lld", json_integer_at(row, "rank"));
        text_puts(out, "\n");
        json_array_append(rows, row);
    }
}

static void show_worker(Text *out, json_t *rows, const char *name, pid_t pid) {
    text_printf(out, "%-6s pid %d\n", name, (int)pid);
    json_array_append_new(rows, json_pack("{s:s, s:i}", "name", name, "pid", (int)pid));
}

static void show_workers(Text *out, json_t *rows, Session *session) {
    if (bridge_pid(&session->host))
        show_worker(out, rows, "python", bridge_pid(&session->host));
    for (int i = 0; i < COUNT_OF(session->host.workers); i++)
        if (child_is_alive(&session->host.workers[i]))
            show_worker(out, rows, device_names[i], session->host.workers[i].pid);
}

static const struct {
    const char *name;
    void (*show)(Text *out, json_t *rows, Session *session);
    bool needs_stages, needs_lowering;
} topics[] = {
    {"passes", show_passes, true},         {"rules", show_rules, true, true},
    {"kernels", show_kernels, true},       {"breakpoints", show_breakpoints},
    {"buffers", show_buffers, true, true}, {"workers", show_workers},
    {"functions", show_functions},
};

const char *info_topic_at(int index) {
    return index < COUNT_OF(topics) ? topics[index].name : NULL;
}

static bool info_command(Invocation *call) {
    if (!expect_words(call, 1, 1))
        return false;
    for (int i = 0; i < COUNT_OF(topics); i++) {
        if (!str_starts_with(topics[i].name, word_at(call, 0)))
            continue;
        if (topics[i].needs_stages && !session_prepare_steps(call->session, call->diag))
            return false;
        const Stages *stages = &call->session->stepper.stages;
        bool is_listed = json_array_size(json_object_get(stages->record, topics[i].name)) > 0;
        if (topics[i].needs_lowering && !stages->lowering && !is_listed)
            return diag_fail_as(call->diag, FAIL_UNAVAILABLE, "%s does not list its %s",
                                call->session->stepper.stages.target.name, topics[i].name);
        json_t *rows = json_array();
        topics[i].show(&call->out, rows, call->session);
        answer(call, json_pack("{s:o}", topics[i].name, rows));
        if (call->out.length == 0)
            text_printf(&call->out, "No %s.\n", topics[i].name);
        return true;
    }
    return diag_fail(call->diag, "usage: %s", call->command->usage);
}

const Command info_commands[] = {
    {"info", " i ", info_command, LOOKING, AT_PROMPT, TOPICS,
     "info passes|rules|kernels|buffers|breakpoints|workers|functions",
     "list the passes, rules, kernels, buffers, breakpoints, workers, or a program's compiled "
     "functions",
     "info kernels"},
    {NULL},
};
