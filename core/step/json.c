#include "step/json.h"

/* Each input that lies in a storage which was written to, as it is afterwards. */
static json_t *mutations_as_json(const Graph *graph, const Recording *run) {
    json_t *list = json_array();
    VEC_EACH(item, graph->values) {
        const Value *value = *item;
        Tensor *storage = run->finals[value->root->id];
        if (!storage || !value->node->input || value->node->input->is_implicit)
            continue;
        Layout layout = value_layout(value);
        ScopedTensor *contents = tensor_gather(storage, &layout, &(Diag){0});
        if (contents)
            json_array_append_new(list, tensor_as_json(value->name, contents));
    }
    return list;
}

json_t *outcome_as_json(const Graph *graph, const Outcome *outcome) {
    json_t *outputs = json_array(), *expectations = json_array();
    json_t *json = json_pack("{s:s, s:o, s:o}", "target", outcome->target.name, "outputs", outputs,
                             "expectations", expectations);
    if (outcome->run.crash.kind != NO_CRASH) {
        json_object_set_new(json, "verdict", json_string(verdict_names[CRASH]));
        json_add_crash(json, &outcome->run.crash);
        return json;
    }
    for (int i = 0; i < graph->outputs.count; i++) {
        const Value *output = graph->outputs.items[i];
        json_array_append_new(
            outputs, tensor_as_json(output ? output->name : NULL, outcome->run.outputs[i]));
    }
    for (int i = 0; i < graph->expectations.count; i++) {
        const Finding *finding = &outcome->expectations[i];
        json_t *one = finding_as_json(finding);
        json_object_set_new(one, "holds",
                            json_boolean(!finding->comparison.wrong && !*finding->mismatch));
        json_array_append_new(expectations, one);
    }
    json_object_set_new(json, "mutated", mutations_as_json(graph, &outcome->run));
    return json;
}

static json_t *culprit_as_json(const Culprit *culprit) {
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o}", "defined_at", json_text(culprit->place),
                     "pass", json_text(culprit->pass), "rule", json_text(culprit->rule), "subject",
                     json_text(culprit->subject), "at",
                     json_text(culprit->source ? node_name(culprit->source) : NULL), "rewrite",
                     culprit->number ? json_integer(culprit->number) : json_null());
}

json_t *bisection_as_json(const Ruling *ruling, const Bisection *b) {
    json_t *json = ruling_as_json(ruling), *others = json_array();
    json_object_update_new(json,
                           culprit_as_json(b->culprits.count ? b->culprits.items : &(Culprit){0}));
    for (int i = 1; i < b->culprits.count; i++)
        json_array_append_new(others, culprit_as_json(&b->culprits.items[i]));
    json_object_update_new(json, json_pack("{s:o, s:o, s:i, s:i, s:o}", "together_with", others,
                                           "setting", json_text(b->setting), "trials", b->trials,
                                           "skipped", b->skipped, "bisect_note",
                                           json_text(b->note.chars)));
    return json;
}

static json_t *kernel_as_json(const char *name, const Node *const *sources, int count,
                              const char *code) {
    json_t *nodes = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(nodes, json_string(node_name(sources[i])));
    return json_pack("{s:o, s:o, s:o}", "name", json_text(name), "nodes", nodes, "source",
                     json_text(code));
}

json_t *rewrite_as_json(const Stepper *stepper, int number) {
    const Rewrite *rewrite = &stepper->stages.log.items[number - 1];
    return json_pack("{s:i, s:o, s:o, s:o, s:o}", "number", number, "pass",
                     json_text(stepper->stages.passes.items[rewrite->pass].name), "rule",
                     json_text(rewrite->rule), "subject", json_text(rewrite->subject), "node",
                     json_text(rewrite->source ? node_name(rewrite->source) : NULL));
}

json_t *kernels_as_json(const Stages *stages) {
    json_t *kernels = json_array();
    VEC_EACH(kernel, stages->kernels)
        json_array_append_new(kernels, kernel_as_json(kernel->name, kernel->sources.items,
                                                      kernel->sources.count, kernel->source));
    return kernels;
}

static json_t *guards_as_json(const Guards *guards) {
    json_t *list = json_array();
    VEC_EACH(guard, *guards) {
        ScopedText text = {0};
        guard_print(&text, guard);
        json_array_append_new(list, json_text(text.chars));
    }
    return list;
}

static json_t *details_as_json(const Lowering *lowering) {
    json_t *kernels = json_array(), *rewrites = json_array();
    for (int i = 0; lowering->program && i < lowering->program->kernels.count; i++) {
        const Kernel *kernel = lowering->program->kernels.items[i];
        ScopedText code = {0};
        kernel_print(&code, lowering->program, kernel);
        json_array_append_new(kernels, kernel_as_json(kernel->name, kernel->sources.items,
                                                      kernel->sources.count, code.chars));
    }
    VEC_EACH(rewrite, lowering->log)
        json_array_append_new(
            rewrites, json_pack("{s:s, s:o, s:s, s:o}", "pass", pass_names[rewrite->pass], "rule",
                                json_text(rewrite->rule), "subject", rewrite->subject, "node",
                                json_text(rewrite->source ? node_name(rewrite->source) : NULL)));
    return json_pack("{s:o, s:o, s:o}", "kernels", kernels, "rewrites", rewrites, "guards",
                     guards_as_json(&lowering->guards));
}

static json_t *lowering_as_json(const Lowering *lowering, bool with_details) {
    ScopedText text = {0};
    lowering_print(&text, lowering);
    json_t *json =
        json_pack("{s:s, s:o}", "pass", pass_names[lowering->pass], "text", json_text(text.chars));
    if (with_details)
        json_object_update_new(json, details_as_json(lowering));
    return json;
}

json_t *lower_as_json(Host *host, const Target *target, Graph *graph, const char *last,
                      bool with_details, Diag *d) {
    if (target->kind->generate && !last) {
        ScopedText code = {0};
        bool ok = target->kind->generate(host, target, graph, &code, d);
        return ok ? json_pack("{s:o}", "text", json_text(text_str(&code))) : NULL;
    }
    LowerOptions options;
    last = last ? last : target_variant(target);
    if (!target_lower_options(host, target, &options, d) ||
        (last && !pass_from_name(last, &options.last_pass, d)))
        return NULL;
    ScopedLowering *lowering = host_lower(host, graph, &options, d);
    return lowering ? lowering_as_json(lowering, with_details) : NULL;
}

json_t *ops_as_json(const char *name) {
    json_t *ops = json_array();
    for (int i = 0; op_at(i); i++) {
        const Op *op = op_at(i);
        if (op != op_find(op->name) || (name && !str_equal(name, op->name)))
            continue;
        json_t *overloads = json_array();
        for (const Op *one = op; one; one = one->next_overload)
            json_array_append_new(overloads, json_pack("{s:s, s:s}", "names", one->overloads,
                                                       "parameters", one->parameters));
        json_array_append_new(ops, json_pack("{s:s, s:s, s:o}", "name", op->name, "family",
                                             op->family, "overloads", overloads));
    }
    return ops;
}
