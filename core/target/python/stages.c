/* stages.c: the Stages of a foreign compiler, which gives the text of its program after each. */
#include "target/stages.h"

#include "target/python/job.h"
#include "target/python/targets.h"
#include <string.h>

typedef VEC(const char *) Lines;

/* A change has a whole text, or else the lines that it changes in the last one. */
static Lines lines_after(const Stages *stages, int rewrites, Arena *arena) {
    const json_t *changes = json_object_get(stages->record, "changes");
    size_t whole = (size_t)rewrites - 1;
    while (whole > 0 && !json_text_at(json_array_get(changes, whole), "text"))
        whole--;
    Lines lines = {0};
    char *rest = arena_strdup(arena, json_text_at(json_array_get(changes, whole), "text"));
    while (rest && *rest)
        VEC_PUSH(arena, lines, strsep(&rest, "\n"));
    for (size_t number = whole + 1; number < (size_t)rewrites; number++) {
        size_t i;
        json_t *pair;
        json_array_foreach(json_object_get(json_array_get(changes, number), "lines"), i, pair) {
            json_int_t place = json_integer_value(json_array_get(pair, 0));
            const char *line = json_string_value(json_array_get(pair, 1));
            if (place >= 0 && place < lines.count)
                lines.items[place] = line && *line ? line : NULL;
        }
    }
    return lines;
}

static bool list(const Stages *stages, Place place, const Node *node, Text *out, Diag *d) {
    (void)d;
    ScopedArena arena = {0};
    const char *mark = node ? arena_printf(&arena, "  # %s", node_name(node)) : "";
    Lines lines = lines_after(stages, place.rewrites, &arena);
    VEC_EACH(line, lines)
        if (*line && str_ends_with(*line, mark))
            text_puts_lines(out, arena_printf(&arena, "%s\n", *line));
    if (place.rewrites == stages->log.count && stages_kernel_of(stages, node))
        text_puts_lines(out, stages_kernel_of(stages, node)->source);
    return true;
}

/* The last line that comes from the value's node names it. */
static const char *staged_name(const Stages *stages, int rewrites, const Value *value,
                               Arena *arena) {
    const char *mark = arena_printf(arena, "  # %s", node_name(value->node)), *name = NULL;
    Lines lines = lines_after(stages, rewrites, arena);
    VEC_EACH(line, lines)
        if (*line && str_ends_with(*line, mark))
            name = arena_strndup(arena, *line, strcspn(*line, ": "));
    return name;
}

static Tensor *value_after(const Stages *stages, int rewrites, const Value *value, Crash *crash) {
    const Target *target = &stages->target;
    if (rewrites == stages->log.count)
        return stages_value_on(stages, target, value, crash);
    ScopedArena arena = {0};
    const char *name = staged_name(stages, rewrites, value, &arena);
    Tensor *tensor = name ? target->kind->stage_value(stages->host, target, stages->source,
                                                      rewrites, name, &(Diag){0})
                          : NULL;
    if (tensor && tensor_has_type_of(tensor, value))
        return tensor;
    tensor_release(tensor);
    return NULL;
}

static const Node *node_at(const Stages *stages, const json_t *name) {
    return graph_node_named(stages->source, json_string_value(name));
}

/* A pass that runs again later gets a number. */
static void begin_pass(Stages *stages, const char *stage) {
    const char *name = stage;
    for (int i = 0, serial = 1; i < stages->passes.count; i++)
        if (str_equal(stages->passes.items[i].name, name))
            name = arena_printf(&stages->arena, "%s.%d", stage, ++serial);
    VEC_PUSH(&stages->arena, stages->passes, (StagePass){name, ""});
}

static void add_changes(Stages *stages, const json_t *changes) {
    Arena *arena = &stages->arena;
    const char *last = NULL;
    bool has_kernels = false;
    size_t place;
    json_t *change;
    json_array_foreach(changes, place, change) {
        const char *stage = json_copy_text(arena, change, "stage");
        const Node *source = node_at(stages, json_object_get(change, "node"));
        if (!str_equal(stage, last))
            begin_pass(stages, stage);
        last = stage;
        VEC_PUSH(arena, stages->log,
                 (Rewrite){(Pass)(stages->passes.count - 1), json_copy_text(arena, change, "rule"),
                           source ? node_name(source) : "the graph", source});
        has_kernels |= json_flag_at(change, "is_of_kernels");
        stages->first_kernel_pass = has_kernels ? stages->first_kernel_pass : stages->passes.count;
    }
}

/* A node's last kernel stands for it, since that one finishes it. */
static void add_kernel(Stages *stages, const json_t *entry) {
    Arena *arena = &stages->arena;
    StageKernel kernel = {json_copy_text(arena, entry, "name"),
                          json_copy_text(arena, entry, "source"), .details = entry};
    stages->marks_lines |= json_flag_at(entry, "can_be_edited");
    size_t place;
    json_t *name;
    json_array_foreach(json_object_get(entry, "nodes"), place, name) {
        const Node *node = node_at(stages, name);
        if (node && stages->kernel_of[node->id] != stages->kernels.count + 1) {
            VEC_PUSH(arena, kernel.sources, node);
            stages->kernel_of[node->id] = stages->kernels.count + 1;
        }
    }
    VEC_PUSH(arena, stages->kernels, kernel);
}

static json_t *ask_for_record(const Stages *stages, Diag *d) {
    const Host *host = stages->host;
    if (host->stopped.graph == stages->source && stages->target.kind->takes_switches)
        return host->stopped.stages(host->stopped.context, d);
    Job job = {stages->source, &stages->target};
    bool ok = job_ask(stages->host, &job, "record_stages", NULL, "compiling", d);
    json_t *record = ok ? json_incref(job.reply.header) : NULL;
    job_free(&job);
    return record;
}

bool python_record_stages(Stages *stages, Diag *d) {
    if (!(stages->record = ask_for_record(stages, d)))
        return false;
    size_t place;
    json_t *entry;
    add_changes(stages, json_object_get(stages->record, "changes"));
    json_array_foreach(json_object_get(stages->record, "kernels"), place, entry) {
        add_kernel(stages, entry);
    }
    stages->list = list;
    stages->value_after = value_after;
    return stages->log.count > 0 || stages->kernels.count > 0 ||
           diag_fail_as(d, FAIL_UNAVAILABLE, "%s does not show its passes here",
                        stages->target.name);
}
