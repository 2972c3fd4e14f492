/* stages.c: the Stages of tgdb's own passes. The program at a place is lowered again on demand. */
#include "target/stages.h"

#include "emit/emit.h"
#include "format/tg/tg.h"
#include "target/builtin/builtin.h"

static Lowering *lowering_at(const Stages *stages, Place place, Diag *d) {
    LowerOptions options = stages->lowering->options;
    options.last_pass = (Pass)place.pass;
    options.limit = place.rewrites;
    return host_lower(stages->host, stages->source, &options, d);
}

static void list_node(Text *out, const Graph *graph, const Program *program, const Node *source) {
    size_t length = out->length;
    for (int i = 0; program && i < program->kernels.count; i++)
        if (kernel_computes(program->kernels.items[i], source))
            kernel_print(out, program, program->kernels.items[i]);
    bool is_in_kernel = out->length > length;
    VEC_EACH(node, graph->nodes) {
        if (!is_in_kernel && (*node)->source == source) {
            tg_print_node(out, *node);
            text_puts(out, "\n");
        }
    }
}

static bool list(const Stages *stages, Place place, const Node *node, Text *out, Diag *d) {
    ScopedLowering *state = lowering_at(stages, place, d);
    if (state && node)
        list_node(out, state->graph, state->program, node);
    else if (state)
        lowering_print(out, state);
    return !d->failure;
}

typedef struct Prefix {
    const Stages *stages;
    int rewrites;
} Prefix;

static bool is_in_prefix(const Rule *rule, const Node *source, void *context) {
    const Prefix *prefix = context;
    const Rewrite *log = prefix->stages->log.items;
    for (int i = prefix->rewrites; i < prefix->stages->log.count; i++)
        if (log[i].source == source && str_equal(log[i].rule, rule->name))
            return false;
    return true;
}

/* Half of a program's text cannot be run, so within `emit` only the later patches are left out. */
static Tensor *value_after(const Stages *stages, int rewrites, const Value *value, Crash *crash) {
    Pass pass = stages->log.items[rewrites - 1].pass;
    Target target = stages->target;
    Selection first = {.limit = rewrites, .device = target.kind->device};
    Selection early_patches = {is_in_prefix, &(Prefix){stages, rewrites}, NO_LIMIT, first.device};
    if (pass < PASS_EMIT)
        target_interpreting(pass, &target);
    target.selection = pass < PASS_EMIT ? &first : &early_patches;
    return stages_value_on(stages, &target, value, crash);
}

/* A node's first kernel stands for it. */
static void add_kernel(Stages *stages, const Program *program, const Kernel *kernel) {
    Text text = {0};
    kernel_print(&text, program, kernel);
    StageKernel shown = {kernel->name, text_move_to(&text, &stages->arena)};
    VEC_EACH(source, kernel->sources) {
        VEC_PUSH(&stages->arena, shown.sources, *source);
        if (!stages->kernel_of[(*source)->id])
            stages->kernel_of[(*source)->id] = kernel->id + 1;
    }
    VEC_PUSH(&stages->arena, stages->kernels, shown);
}

bool builtin_record_stages(Stages *stages, Diag *d) {
    LowerOptions options;
    if (!target_lower_options(stages->host, &stages->target, &options, d))
        return false;
    options.probed = stages->probed;
    const Lowering *whole = stages->lowering =
        host_lower(stages->host, stages->source, &options, d);
    if (!whole)
        return false;
    for (Pass pass = 0; pass < PASS_COUNT; pass++)
        VEC_PUSH(&stages->arena, stages->passes,
                 (StagePass){pass_names[pass], pipeline_pass(pass)->summary});
    VEC_EACH(rewrite, whole->log)
        VEC_PUSH(&stages->arena, stages->log, *rewrite);
    VEC_EACH(kernel, whole->program->kernels)
        add_kernel(stages, whole->program, *kernel);
    stages->first_kernel_pass = PASS_FUSE;
    stages->marks_lines = true;
    stages->list = list;
    stages->value_after = value_after;
    stages->lowering_at = lowering_at;
    return true;
}
