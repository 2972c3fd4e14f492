#include "debug/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

json_t *report_text(const char *text) {
    json_t *json = text ? json_string(text) : json_null();
    if (json)
        return json;
    char *ascii = mem_strdup(text);
    for (char *c = ascii; *c; c++)
        *c = *c & 0x80 ? '?' : *c;
    json = json_string(ascii);
    free(ascii);
    return json;
}

static json_t *report_real(double real) {
    return isfinite(real) ? json_real(real)
                          : json_string(isnan(real) ? "nan"
                                        : real > 0  ? "inf"
                                                    : "-inf");
}

static json_t *report_number(Number number) {
    switch (number.kind) {
    case KIND_BOOL:
        return json_boolean(number.integer);
    case KIND_INT:
        return json_integer(number.integer);
    case KIND_FLOAT:
        return report_real(number.re);
    default:
        return json_pack("[oo]", report_real(number.re), report_real(number.im));
    }
}

static json_t *report_integers(const int64_t *integers, int count) {
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, json_integer(integers[i]));
    return list;
}

json_t *report_tensor(const char *name, const Tensor *tensor) {
    if (!tensor)
        return json_pack("{s:n, s:n, s:n, s:n}", "name", "dtype", "shape", "values");
    json_t *values = json_array();
    for (int64_t i = 0; i < tensor->count; i++)
        json_array_append_new(values, report_number(tensor_get(tensor, i)));
    return json_pack("{s:o, s:s, s:o, s:o}", "name", report_text(name), "dtype",
                     dtype_name(tensor->dtype), "shape",
                     report_integers(tensor->shape, tensor->rank), "values", values);
}

json_t *report_finding(const Finding *finding) {
    const Comparison *c = &finding->comparison;
    json_t *json = json_pack("{s:s}", "value", value_name(finding->value));
    if (*finding->mismatch)
        json_object_set_new(json, "mismatch", report_text(finding->mismatch));
    if (*finding->mismatch || c->count == 0)
        return json;
    int64_t index[MAX_RANK], flat = c->index;
    for (int dim = c->rank - 1; dim >= 0; flat /= c->shape[dim--])
        index[dim] = flat % c->shape[dim];
    json_object_update_new(
        json, json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:I, s:I}", "index",
                        report_integers(index, c->rank), "got", report_number(c->got), "expected",
                        report_number(c->expected), "error", report_real(c->error), "ulps",
                        report_real(comparison_ulps(c)), "bound", report_real(c->bound), "wrong",
                        (json_int_t)c->wrong, "count", (json_int_t)c->count));
    if (*c->pattern)
        json_object_set_new(json, "pattern", report_text(c->pattern));
    return json;
}

static void add_crash(json_t *json, const Crash *crash) {
    Text signature = {0};
    crash_print_signature(&signature, crash);
    json_object_update_new(
        json, json_pack("{s:o, s:o, s:o}", "signature", report_text(signature.chars), "cause",
                        report_text(crash->cause), "detail", report_text(crash->detail)));
    if (crash->line)
        json_object_set_new(json, "line",
                            json_pack("{s:o, s:i, s:o}", "file", report_text(crash->file), "number",
                                      crash->line, "code", report_text(crash->code)));
    if (*crash->rewrite)
        json_object_set_new(json, "in_rewrite", report_text(crash->rewrite));
    text_free(&signature);
}

/* Each input that lies in a storage which was written to, as it is afterwards. */
static json_t *report_mutations(const Graph *graph, const Run *run) {
    json_t *list = json_array();
    VEC_EACH(item, graph->values) {
        const Value *value = *item;
        Tensor *storage = run->finals[value->root->id];
        if (!storage || !value->node->input || value->node->input->is_implicit)
            continue;
        Diag ignored = {0};
        Layout layout = value_layout(value);
        Tensor *contents = tensor_gather(storage, &layout, &ignored);
        if (contents)
            json_array_append_new(list, report_tensor(value->name, contents));
        tensor_release(contents);
    }
    return list;
}

json_t *report_outcome(const Graph *graph, const Outcome *outcome) {
    json_t *outputs = json_array(), *expectations = json_array();
    json_t *json = json_pack("{s:s, s:o, s:o}", "target", outcome->target.name, "outputs", outputs,
                             "expectations", expectations);
    if (outcome->run.crash.kind != NO_CRASH) {
        json_object_set_new(json, "verdict", json_string(verdict_names[CRASH]));
        add_crash(json, &outcome->run.crash);
        return json;
    }
    for (int i = 0; i < graph->outputs.count; i++) {
        const Value *output = graph->outputs.items[i];
        json_array_append_new(outputs,
                              report_tensor(output ? output->name : NULL, outcome->run.outputs[i]));
    }
    for (int i = 0; i < graph->expectations.count; i++) {
        const Finding *finding = &outcome->expectations[i];
        json_t *one = report_finding(finding);
        json_object_set_new(one, "holds",
                            json_boolean(!finding->comparison.wrong && !*finding->mismatch));
        json_array_append_new(expectations, one);
    }
    json_object_set_new(json, "mutated", report_mutations(graph, &outcome->run));
    return json;
}

static json_t *report_name(const Value *value) {
    return report_text(value ? value_name(value) : NULL);
}

static void add_remarks(json_t *json, const Diff *diff) {
    const Leniency *leniency = &diff->leniency;
    if (diff->verdict <= PRECISION)
        json_object_set_new(json, "could_miss",
                            json_pack("{s:f, s:o, s:I}", "share",
                                      diff->verdict ? leniency->share : 0, "value",
                                      report_name(diff->verdict ? leniency->value : NULL), "open",
                                      (json_int_t)(diff->verdict ? leniency->open : 0)));
    json_object_update_new(
        json, json_pack("{s:o, s:o, s:o}", "varies", report_text(diff->varying), "first_nan",
                        report_name(diff->is_nan ? diff->nonfinite : NULL), "first_inf",
                        report_name(diff->is_nan ? NULL : diff->nonfinite)));
}

static json_t *report_lines(const char *text) {
    Arena arena = {0};
    json_t *list = json_array();
    for (const char *end; (end = strchr(text, '\n')); text = end + 1)
        json_array_append_new(list, report_text(arena_strndup(&arena, text, (size_t)(end - text))));
    arena_release(&arena);
    return list;
}

json_t *report_heat(const Heat *heat) {
    json_t *cells = json_array();
    for (int i = 0; i < heat->rows * heat->columns; i++)
        json_array_append_new(cells, report_real(heat->cells[i]));
    return json_pack("{s:i, s:i, s:[II], s:o}", "rows", heat->rows, "columns", heat->columns,
                     "block", (json_int_t)heat->block_rows, (json_int_t)heat->block_columns,
                     "cells", cells);
}

json_t *report_stats(const Stats *stats) {
    json_t *json = json_pack("{s:I, s:I, s:I, s:I, s:o}", "count", (json_int_t)stats->count, "nans",
                             (json_int_t)stats->nan, "infinities", (json_int_t)stats->infinite,
                             "zeros", (json_int_t)stats->zeros, "histogram",
                             report_integers(stats->bins, stats->bin_count));
    if (stats->finite)
        json_object_update_new(
            json, json_pack("{s:o, s:o, s:o, s:o}", "min", report_real(stats->min), "max",
                            report_real(stats->max), "mean", report_real(stats->mean), "std",
                            report_real(stats->deviation)));
    return json;
}

static void add_profile(json_t *json, const Profile *profile) {
    json_t *measures = json_array();
    VEC_EACH(measure, profile->measures)
        json_array_append_new(measures, report_finding(measure));
    json_object_set_new(json, "profile", measures);
    if (profile->mapped) {
        json_object_set_new(json, "heat", report_heat(&profile->heat));
        json_object_set_new(json_object_get(json, "heat"), "value", report_name(profile->mapped));
    }
}

json_t *report_diff(const Diff *diff) {
    json_t *json = json_pack(
        "{s:s, s:o, s:o, s:s, s:s, s:o, s:o, s:o, s:o}", "verdict", verdict_names[diff->verdict],
        "node", report_text(diff_node_name(diff)), "side", report_text(diff->side), "on",
        diff->on.name, "against", diff->against.name, "upheld", report_text(diff->upheld), "op",
        report_text(diff->node ? diff->node->op->name : NULL), "kernel", report_text(diff->kernel),
        "note", report_text(diff->note.length ? diff->note.chars : NULL));
    if (diff->node && diff->node->origin.file)
        json_object_set_new(json, "origin",
                            json_pack("{s:o, s:i}", "file", report_text(diff->node->origin.file),
                                      "line", diff->node->origin.line));
    if (diff->finding.value) {
        json_t *element = report_finding(&diff->finding);
        if (diff->has_other)
            json_object_set_new(element, "other", report_number(diff->other));
        if (diff->verdict == NOISE) { /* there, any difference counts, against no bound */
            json_object_del(element, "bound");
            json_object_del(element, "wrong");
        }
        json_object_set_new(json, "worst", element);
    }
    if (diff->verdict == CRASH)
        add_crash(json, &diff->crash);
    add_remarks(json, diff);
    if (diff->profile.measures.count)
        add_profile(json, &diff->profile);
    json_object_set_new(json, "rules", report_lines(text_str(&diff->rules)));
    return json;
}

static json_t *report_culprit(const Culprit *culprit) {
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "pass", report_text(culprit->pass), "rule",
                     report_text(culprit->rule), "subject", report_text(culprit->subject), "at",
                     report_text(culprit->source ? node_name(culprit->source) : NULL), "rewrite",
                     culprit->number ? json_integer(culprit->number) : json_null());
}

json_t *report_bisection(const Bisection *b) {
    json_t *json = report_diff(&b->diff), *others = json_array();
    json_object_update_new(json,
                           report_culprit(b->culprits.count ? b->culprits.items : &(Culprit){0}));
    for (int i = 1; i < b->culprits.count; i++)
        json_array_append_new(others, report_culprit(&b->culprits.items[i]));
    json_object_update_new(json, json_pack("{s:o, s:o, s:i, s:i, s:o}", "together_with", others,
                                           "setting", report_text(b->setting), "trials", b->trials,
                                           "skipped", b->skipped, "bisect_note",
                                           report_text(b->note.chars)));
    return json;
}

static json_t *report_kernel(const Program *program, const Kernel *kernel) {
    json_t *nodes = json_array();
    VEC_EACH(source, kernel->sources)
        json_array_append_new(nodes, json_string(node_name(*source)));
    Text text = {0};
    kernel_print(&text, program, kernel);
    json_t *json = json_pack("{s:s, s:o, s:o}", "name", kernel->name, "nodes", nodes, "source",
                             report_text(text.chars));
    text_free(&text);
    return json;
}

json_t *report_rewrite(const Stepper *stepper, int number) {
    const Rewrite *rewrite = &stepper->log[number - 1];
    return json_pack("{s:i, s:o, s:o, s:o, s:o}", "number", number, "pass",
                     report_text(stepper->passes[rewrite->pass]), "rule",
                     report_text(rewrite->rule), "subject", report_text(rewrite->subject), "node",
                     report_text(rewrite->source ? node_name(rewrite->source) : NULL));
}

static json_t *report_foreign_kernel(const StageKernel *kernel) {
    json_t *nodes = json_array();
    VEC_EACH(source, kernel->sources)
        json_array_append_new(nodes, json_string(node_name(*source)));
    return json_pack("{s:o, s:o, s:o}", "name", report_text(kernel->name), "nodes", nodes, "source",
                     report_text(kernel->source));
}

json_t *report_kernels(const Stepper *stepper) {
    json_t *kernels = json_array();
    const Program *program = stepper->whole ? stepper->whole->program : NULL;
    for (int i = 0; i < (program ? program->kernels.count : stepper->foreign->kernels.count); i++)
        json_array_append_new(kernels,
                              program ? report_kernel(program, program->kernels.items[i])
                                      : report_foreign_kernel(&stepper->foreign->kernels.items[i]));
    return kernels;
}

static json_t *report_guards(const Guards *guards) {
    json_t *list = json_array();
    VEC_EACH(guard, *guards) {
        Text text = {0};
        guard_print(&text, guard);
        json_array_append_new(list, report_text(text.chars));
        text_free(&text);
    }
    return list;
}

json_t *report_lowering(const Lowering *lowering) {
    json_t *kernels = json_array(), *rewrites = json_array();
    for (int i = 0; lowering->program && i < lowering->program->kernels.count; i++)
        json_array_append_new(
            kernels, report_kernel(lowering->program, lowering->program->kernels.items[i]));
    VEC_EACH(rewrite, lowering->log)
        json_array_append_new(
            rewrites, json_pack("{s:s, s:o, s:s, s:o}", "pass", pass_names[rewrite->pass], "rule",
                                report_text(rewrite->rule), "subject", rewrite->subject, "node",
                                report_text(rewrite->source ? node_name(rewrite->source) : NULL)));
    Text text = {0};
    lowering_print(&text, lowering);
    json_t *json = json_pack("{s:s, s:o, s:o, s:o, s:o}", "pass", pass_names[lowering->pass],
                             "text", report_text(text.chars), "kernels", kernels, "rewrites",
                             rewrites, "guards", report_guards(&lowering->guards));
    text_free(&text);
    return json;
}

json_t *report_ops(const char *name) {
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
