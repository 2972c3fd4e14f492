#include "judge/json.h"

#include "ir/control.h"
#include "ir/original.h"
#include <math.h>
#include <string.h>

static json_t *real_as_json(double real) {
    return isfinite(real) ? json_real(real)
                          : json_string(isnan(real) ? "nan"
                                        : real > 0  ? "inf"
                                                    : "-inf");
}

static json_t *number_as_json(Number number) {
    switch (number.kind) {
    case KIND_BOOL:
        return json_boolean(number.integer);
    case KIND_INT:
        return number_needs_u64(number) ? json_sprintf("%llu", (unsigned long long)number.integer)
                                        : json_integer(number.integer);
    case KIND_FLOAT:
        return real_as_json(number.re);
    default:
        return json_pack("[oo]", real_as_json(number.re), real_as_json(number.im));
    }
}

static json_t *integers_as_json(const int64_t *integers, int count) {
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, json_integer(integers[i]));
    return list;
}

json_t *tensor_as_json(const char *name, const Tensor *tensor) {
    if (!tensor)
        return json_pack("{s:n, s:n, s:n, s:n}", "name", "dtype", "shape", "values");
    json_t *values = json_array();
    for (int64_t i = 0; i < tensor->count; i++)
        json_array_append_new(values, number_as_json(tensor_get(tensor, i)));
    return json_pack("{s:o, s:s, s:o, s:o}", "name", json_text(name), "dtype",
                     dtype_name(tensor->dtype), "shape",
                     integers_as_json(tensor->shape, tensor->rank), "values", values);
}

json_t *finding_as_json(const Finding *finding) {
    const Comparison *c = &finding->comparison;
    json_t *json = json_pack("{s:s}", "value", value_name(finding->value));
    if (*finding->mismatch)
        json_object_set_new(json, "mismatch", json_text(finding->mismatch));
    if (*finding->mismatch || c->count == 0)
        return json;
    int64_t index[MAX_RANK], flat = c->index;
    for (int dim = c->rank - 1; dim >= 0; flat /= c->shape[dim--])
        index[dim] = flat % c->shape[dim];
    json_object_update_new(
        json, json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:I, s:I}", "index",
                        integers_as_json(index, c->rank), "got", number_as_json(c->got), "expected",
                        number_as_json(c->expected), "error", real_as_json(c->error), "ulps",
                        real_as_json(comparison_ulps(c)), "bound", real_as_json(c->bound), "wrong",
                        (json_int_t)c->wrong, "count", (json_int_t)c->count));
    if (*c->pattern)
        json_object_set_new(json, "pattern", json_text(c->pattern));
    return json;
}

void json_add_crash(json_t *json, const Crash *crash) {
    Text signature = {0};
    crash_print_signature(&signature, crash);
    json_object_update_new(
        json, json_pack("{s:o, s:o, s:o}", "signature", json_text(signature.chars), "cause",
                        json_text(crash->cause), "detail", json_text(crash->detail)));
    if (crash->line)
        json_object_set_new(json, "line",
                            json_pack("{s:o, s:i, s:o}", "file", json_text(crash->file), "number",
                                      crash->line, "code", json_text(crash->code)));
    if (*crash->rewrite)
        json_object_set_new(json, "in_rewrite", json_text(crash->rewrite));
    text_free(&signature);
}

static json_t *name_as_json(const Value *value) {
    return json_text(value ? value_name(value) : NULL);
}

static void add_remarks(json_t *json, const Diff *diff) {
    const Leniency *leniency = &diff->leniency;
    if (diff->verdict <= PRECISION)
        json_object_set_new(json, "could_miss",
                            json_pack("{s:f, s:o, s:I}", "share",
                                      diff->verdict ? leniency->share : 0, "value",
                                      name_as_json(diff->verdict ? leniency->value : NULL), "open",
                                      (json_int_t)(diff->verdict ? leniency->open : 0)));
    json_object_update_new(
        json, json_pack("{s:o, s:o, s:o}", "varies", json_text(diff->varying), "first_nan",
                        name_as_json(diff->is_nan ? diff->nonfinite : NULL), "first_inf",
                        name_as_json(diff->is_nan ? NULL : diff->nonfinite)));
}

static json_t *lines_as_json(const char *text) {
    Arena arena = {0};
    json_t *list = json_array();
    for (const char *end; (end = strchr(text, '\n')); text = end + 1)
        json_array_append_new(list, json_text(arena_strndup(&arena, text, (size_t)(end - text))));
    arena_release(&arena);
    return list;
}

json_t *heat_as_json(const Heat *heat) {
    json_t *cells = json_array();
    for (int i = 0; i < heat->rows * heat->columns; i++)
        json_array_append_new(cells, real_as_json(heat->cells[i]));
    return json_pack("{s:i, s:i, s:[II], s:o}", "rows", heat->rows, "columns", heat->columns,
                     "block", (json_int_t)heat->block_rows, (json_int_t)heat->block_columns,
                     "cells", cells);
}

json_t *stats_as_json(const Stats *stats) {
    json_t *json = json_pack("{s:I, s:I, s:I, s:I, s:o}", "count", (json_int_t)stats->count, "nans",
                             (json_int_t)stats->nan, "infinities", (json_int_t)stats->infinite,
                             "zeros", (json_int_t)stats->zeros, "histogram",
                             integers_as_json(stats->bins, stats->bin_count));
    if (stats->finite)
        json_object_update_new(
            json, json_pack("{s:o, s:o, s:o, s:o}", "min", real_as_json(stats->min), "max",
                            real_as_json(stats->max), "mean", real_as_json(stats->mean), "std",
                            real_as_json(stats->deviation)));
    return json;
}

static void add_profile(json_t *json, const Profile *profile) {
    json_t *measures = json_array();
    VEC_EACH(measure, profile->measures)
        json_array_append_new(measures, finding_as_json(measure));
    json_object_set_new(json, "profile", measures);
    if (profile->mapped) {
        json_object_set_new(json, "heat", heat_as_json(&profile->heat));
        json_object_set_new(json_object_get(json, "heat"), "value", name_as_json(profile->mapped));
    }
}

static void add_place(json_t *json, const Node *node) {
    ScopedText place = {0};
    control_print_place(&place, node);
    json_object_set_new(json, "within", json_text(place.chars));
}

json_t *diff_as_json(const Diff *diff) {
    json_t *json = json_pack(
        "{s:s, s:o, s:o, s:s, s:s, s:o, s:o, s:o, s:o}", "verdict", verdict_names[diff->verdict],
        "node", json_text(diff_node_name(diff)), "side", json_text(diff->side), "on", diff->on.name,
        "against", diff->against.name, "upheld", json_text(diff->upheld), "op",
        json_text(diff->node ? diff->node->op->name : NULL), "kernel", json_text(diff->kernel),
        "note", json_text(diff->note.length ? diff->note.chars : NULL));
    const Original *original = diff->node ? value_original(node_result(diff->node)) : NULL;
    if (original)
        json_object_set_new(json, "original", json_text(original->label));
    if (diff->node && diff->node->run)
        add_place(json, diff->node);
    if (diff->node && diff->node->origin.file)
        json_object_set_new(json, "origin",
                            json_pack("{s:o, s:i}", "file", json_text(diff->node->origin.file),
                                      "line", diff->node->origin.line));
    if (diff->finding.value) {
        json_t *element = finding_as_json(&diff->finding);
        if (diff->has_other)
            json_object_set_new(element, "other", number_as_json(diff->other));
        if (diff->verdict == NOISE) { /* there, any difference counts, against no bound */
            json_object_del(element, "bound");
            json_object_del(element, "wrong");
        }
        json_object_set_new(json, "worst", element);
    }
    if (diff->verdict == CRASH)
        json_add_crash(json, &diff->crash);
    add_remarks(json, diff);
    if (diff->profile.measures.count)
        add_profile(json, &diff->profile);
    json_object_set_new(json, "rules", lines_as_json(text_str(&diff->rules)));
    return json;
}

static void add_site(json_t *json, const Site *site) {
    if (!site->function)
        return;
    json_object_update_new(
        json, json_pack("{s:o, s:i, s:s, s:o, s:o}", "function", json_text(site->function), "call",
                        site->call, "phase", site->phase, "source", json_text(site->source), "rank",
                        site->rank >= 0 ? json_integer(site->rank) : json_null()));
    if (site->backend)
        json_object_set_new(json, "backend", json_text(site->backend));
}

static void add_nonfinite(json_t *json, const Ruling *ruling) {
    const char *node = ruling->nonfinite.node;
    bool is_nan = ruling->nonfinite.is_nan;
    json_t *first = json_pack("{s:s, s:o, s:o, s:b}", "kind", is_nan ? "nan" : "inf", "node",
                              json_text(node), "kernel", json_text(ruling->nonfinite.kernel),
                              "uncompiled_too", ruling->nonfinite.is_uncompiled_too);
    add_site(first, &ruling->nonfinite.site);
    json_object_update_new(json, json_pack("{s:o, s:o, s:o}", "first_nan",
                                           json_text(is_nan ? node : NULL), "first_inf",
                                           json_text(is_nan ? NULL : node), "nonfinite", first));
}

void json_add_ruling(json_t *json, const Ruling *ruling) {
    if (ruling->worst && ruling->worst->diff.verdict >= PRECISION)
        add_site(json, &ruling->worst->site);
    if (ruling->worst && ruling->worst->layer)
        json_object_set_new(json, "pass", json_text(ruling->worst->layer));
    if (ruling->worst && ruling->worst->diff.users_rule)
        json_object_set_new(json, "rule", json_text(ruling->worst->diff.users_rule));
    if (ruling->nonfinite.node)
        add_nonfinite(json, ruling);
    json_t *unchecked = json_array();
    VEC_EACH(part, ruling->unchecked)
        json_array_append_new(unchecked, json_pack("{s:o, s:o}", "what", json_text(part->what),
                                                   "why", json_text(part->why)));
    json_object_update_new(json,
                           json_pack("{s:s, s:{s:i, s:i, s:i}, s:o}", "verdict",
                                     verdict_names[ruling_verdict(ruling)], "checked", "functions",
                                     ruling->checked.functions, "calls", ruling->checked.calls,
                                     "kernels", ruling->checked.kernels, "unchecked", unchecked));
    if (ruling_verdict(ruling) == UNSURE)
        json_object_del(json, "could_miss");
}

static json_t *cases_as_json(const Ruling *ruling) {
    json_t *list = json_array();
    VEC_EACH(one, ruling->cases) {
        json_t *own = diff_as_json(&(*one)->diff);
        json_object_update_new(own, json_pack("{s:i, s:o}", "graph", (*one)->number, "label",
                                              json_text((*one)->label)));
        add_site(own, &(*one)->site);
        json_array_append_new(list, own);
    }
    return list;
}

json_t *ruling_as_json(const Ruling *ruling) {
    json_t *json = ruling->worst ? diff_as_json(&ruling->worst->diff)
                                 : diff_as_json(&(Diff){ruling_verdict(ruling)});
    json_add_ruling(json, ruling);
    if (ruling->worst && ruling->cases.count > 1)
        json_object_update_new(json, json_pack("{s:i, s:o}", "graph", ruling->worst->number,
                                               "graphs", cases_as_json(ruling)));
    return json;
}
