/* stages.c: the Stages of a foreign compiler, which gives the text of its program after each. */
#include "target/stages.h"

#include "target/python/job.h"
#include "target/python/targets.h"
#include <string.h>

static void print_lines_of(Text *out, const char *text, const Node *node) {
    ScopedArena arena = {0};
    const char *mark = node ? arena_printf(&arena, "  # %s", node_name(node)) : "";
    for (char *rest = arena_strdup(&arena, text); rest && *rest;) {
        const char *line = strsep(&rest, "\n");
        if (str_ends_with(line, mark))
            text_puts_lines(out, arena_printf(&arena, "%s\n", line));
    }
}

static bool list(const Stages *stages, Place place, const Node *node, Text *out, Diag *d) {
    (void)d;
    print_lines_of(out, stages->texts.items[place.rewrites - 1], node);
    if (place.rewrites == stages->log.count && stages_kernel_of(stages, node))
        text_puts_lines(out, stages_kernel_of(stages, node)->source);
    return true;
}

/* The last line that comes from the value's node names it. */
static const char *staged_name(Arena *arena, const char *text, const Value *value) {
    const char *mark = arena_printf(arena, "  # %s", node_name(value->node)), *name = NULL;
    for (char *rest = arena_strdup(arena, text); rest;) {
        const char *line = strsep(&rest, "\n");
        name = str_ends_with(line, mark) ? arena_strndup(arena, line, strcspn(line, ": ")) : name;
    }
    return name;
}

static Tensor *value_after(const Stages *stages, int rewrites, const Value *value, Crash *crash) {
    const Target *target = &stages->target;
    if (rewrites == stages->log.count)
        return stages_value_on(stages, target, value, crash);
    ScopedArena arena = {0};
    const char *name = staged_name(&arena, stages->texts.items[rewrites - 1], value);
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
        VEC_PUSH(arena, stages->texts, json_copy_text(arena, change, "text"));
    }
}

/* A node's last kernel stands for it, since that one finishes it. */
static void add_kernel(Stages *stages, const json_t *entry) {
    Arena *arena = &stages->arena;
    StageKernel kernel = {json_copy_text(arena, entry, "name"),
                          json_copy_text(arena, entry, "source")};
    size_t place;
    json_t *name;
    json_array_foreach(json_object_get(entry, "nodes"), place, name) {
        const Node *node = node_at(stages, name);
        if (node) {
            VEC_PUSH(arena, kernel.sources, node);
            stages->kernel_of[node->id] = stages->kernels.count + 1;
        }
    }
    VEC_PUSH(arena, stages->kernels, kernel);
}

bool python_record_stages(Stages *stages, Diag *d) {
    Job job = {stages->source, &stages->target};
    bool ok = job_ask(stages->host, &job, "record_stages", NULL, "compiling", d);
    size_t place;
    json_t *entry;
    add_changes(stages, json_object_get(job.reply.header, "changes"));
    json_array_foreach(json_object_get(job.reply.header, "kernels"), place, entry) {
        add_kernel(stages, entry);
    }
    job_free(&job);
    stages->first_kernel_pass = stages->passes.count;
    stages->list = list;
    stages->value_after = value_after;
    return ok && (stages->log.count > 0 ||
                  diag_fail_as(d, FAIL_UNAVAILABLE, "%s does not show its passes here",
                               stages->target.name));
}
