#include "target/stages.h"

#include "format/tg/tg.h"
#include <stdlib.h>

bool stages_record(Stages *stages, Diag *d) {
    const TargetKind *kind = stages->target.kind;
    if (!kind->record_stages)
        return target_lacks_passes(&stages->target, d);
    stages->kernel_of = ARENA_NEW(&stages->arena, int, stages->source->nodes.count);
    if (kind->record_stages(stages, d))
        return true;
    stages_free(stages);
    return false;
}

void stages_free(Stages *stages) {
    lowering_free(stages->lowering);
    json_decref(stages->record);
    arena_release(&stages->arena);
    *stages = (Stages){stages->host, stages->target, stages->source, stages->probed};
}

bool stages_find_pass(const Stages *stages, const char *name, int *pass, Diag *d) {
    for (*pass = 0; *pass < stages->passes.count; ++*pass)
        if (str_equal(name, stages->passes.items[*pass].name))
            return true;
    diag_fail(d, "there is no pass '%s'; the passes are", name);
    VEC_EACH(one, stages->passes)
        diag_append(d, " %s", one->name);
    return false;
}

const StageKernel *stages_kernel_of(const Stages *stages, const Node *node) {
    int number = node ? stages->kernel_of[node->id] : 0;
    return number ? &stages->kernels.items[number - 1] : NULL;
}

const StageKernel *stages_find_kernel(const Stages *stages, const char *name, Diag *d) {
    const char *digits = name + (name[0] == 'k');
    char *end;
    long number = strtol(digits, &end, 10);
    if (end != digits && !*end && number >= 0 && number < stages->kernels.count)
        return &stages->kernels.items[number];
    VEC_EACH(kernel, stages->kernels)
        if (str_equal(kernel->name, name))
            return kernel;
    const StageKernel *found = stages_kernel_of(stages, graph_node_named(stages->source, name));
    if (!found)
        diag_fail(
            d,
            "there is no kernel '%s'; give a name, a number below %d, or a node that one computes",
            name, stages->kernels.count);
    return found;
}

bool stage_kernel_computes(const StageKernel *kernel, const Node *node) {
    VEC_EACH(source, kernel->sources)
        if (*source == node)
            return true;
    return false;
}

bool stages_is_optional(const Stages *stages, int rewrite) {
    const json_t *changes = json_object_get(stages->record, "changes");
    return json_flag_at(json_array_get(changes, (size_t)rewrite - 1), "is_optional");
}

int stages_rewrites_through(const Stages *stages, int pass) {
    int count = 0;
    while (count < stages->log.count && (int)stages->log.items[count].pass <= pass)
        count++;
    return count;
}

bool stages_list(const Stages *stages, Place place, const Node *node, Text *out, Diag *d) {
    size_t length = out->length;
    if (place.pass != BEFORE_ALL_PASSES && (place.rewrites > 0 || stages->lowering_at)) {
        if (!stages->list(stages, place, node, out, d))
            return false;
    } else if (node) {
        tg_print_node(out, node);
        text_puts(out, "\n");
    } else {
        tg_print(out, stages->source, TG_LISTING);
    }
    if (node && out->length == length)
        text_printf(out, "Nothing is left of %s here.\n", node_name(node));
    return true;
}

Tensor *stages_value_on(const Stages *stages, const Target *target, const Value *value,
                        Crash *crash) {
    bool *probed = mem_alloc((size_t)stages->source->values.count * sizeof(bool));
    probed[value->id] = true;
    ScopedRecording run = {0};
    Tensor *tensor = NULL;
    if (target_run(stages->host, target, stages->source, &(Request){.probed = probed}, &run,
                   &(Diag){0})) {
        *crash = run.crash;
        tensor = crash->kind == NO_CRASH ? tensor_share(run.values[value->id].tensor) : NULL;
    }
    free(probed);
    return tensor;
}
