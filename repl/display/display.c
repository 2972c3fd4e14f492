#include "repl/display/display.h"

#include "format/tg/tg.h"
#include "ir/control.h"
#include "repl/display/colour.h"
#include <inttypes.h>
#include <math.h>
#include <string.h>

static void display_place(Text *out, const Finding *finding) {
    const Comparison *c = &finding->comparison;
    text_puts(out, value_name(finding->value));
    if (c->rank > 0)
        tensor_print_index(out, c->rank, c->shape, c->index);
}

static void display_reading(Text *out, const char *who, Number number, DType dtype) {
    text_printf(out, "    %-13s ", who);
    number_print(out, number, dtype);
    text_puts(out, "\n");
}

static void display_error(Text *out, const Comparison *c) {
    if (c->error > 0 && c->error < 1e-320)
        text_puts(out, "    the zeros differ in sign\n");
    if (c->error < 1e-320 || !isfinite(c->error) || !isfinite(c->got.re - c->expected.re))
        return;
    text_printf(out, "    off by %.3g", c->error);
    if (!dtype_is_integral(c->dtype))
        text_printf(out, " (%.3g ulps)", comparison_ulps(c));
    if (c->bound > 1e-320)
        text_printf(out, ", where up to %.3g is allowed", c->bound);
    if (c->bound > 1e-320 && !dtype_is_integral(c->dtype))
        text_printf(out, " (%.3g ulps)", comparison_ulps(c) * c->bound / c->error);
    else if (c->bound <= 1e-320)
        text_puts(out, ", where it must be exact");
    text_puts(out, "\n");
}

static void display_finding(Text *out, const Finding *finding, const char *who,
                            const char *authority) {
    const Comparison *c = &finding->comparison;
    if (*finding->mismatch) {
        text_printf(out, "  %s: %s\n", value_name(finding->value), finding->mismatch);
        return;
    }
    if (finding->moment == AS_STRAY_WRITE)
        text_printf(out, "  it changed the input %s, which the graph never writes to\n",
                    value_name(finding->value));
    text_printf(out, "  %" PRId64 " of %" PRId64 " element%s of %s%s wrong; the worst is ",
                c->wrong, c->count, plural(c->count),
                finding->moment == AS_FINAL_CONTENTS ? "the mutated input " : "",
                value_name(finding->value));
    display_place(out, finding);
    text_puts(out, "\n");
    display_reading(out, who, c->got, c->dtype);
    display_reading(out, authority, c->expected, c->dtype);
}

void display_change(Text *out, const Finding *change) {
    const Comparison *c = &change->comparison;
    if (*change->mismatch) {
        display_finding(out, change, NULL, NULL);
        return;
    }
    text_printf(
        out, "  %" PRId64 " of %" PRId64 " element%s changed by more than noise, and most of all ",
        c->wrong, c->count, plural(c->count));
    display_place(out, change);
    text_puts(out, "\n");
    display_reading(out, "old value", c->expected, c->dtype);
    display_reading(out, "new value", c->got, c->dtype);
}

void display_verdict(Text *out, Verdict verdict) {
    Colour shade = verdict >= BUG ? RED : verdict <= NOISE ? GREEN : YELLOW;
    text_printf(out, "%s%s%s:%s ", colour(BOLD), colour(shade), verdict_names[verdict],
                colour(PLAIN));
}

static void display_indented(Text *out, const char *lines) {
    for (size_t length; *lines; lines += length + (lines[length] != '\0')) {
        length = strcspn(lines, "\n");
        text_puts(out, length ? "  " : "");
        text_puts_printable(out, lines, length);
        text_puts(out, "\n");
    }
}

static void display_users_rule(Text *out, const Diff *diff, const char *before, const char *after) {
    text_printf(out, "%syour %s ", before, diff->users_layer);
    text_puts_lines(out, diff->users_rule);
    text_puts(out, after);
}

static void display_crash(Text *out, const char *target, const Crash *crash, const Diff *diff) {
    display_verdict(out, CRASH);
    text_puts_lines(out, crash->cause);
    if (diff && diff->users_rule)
        display_users_rule(out, diff, ", caused by ", "");
    else
        text_printf(out, " on %s", target);
    if (*crash->kernel)
        text_printf(out, ", in %s", crash->kernel);
    if (*crash->rewrite)
        text_printf(out, ", at rewrite %s", crash->rewrite);
    text_puts(out, "\n");
    display_indented(out, crash->detail);
    if (crash->line)
        text_printf(out, "  at %s:%d\n    %s\n", crash->file, crash->line, crash->code);
}

static void display_node(Text *out, const Node *node) {
    text_puts(out, "  ");
    tg_print_node(out, node);
    text_puts(out, node->run ? "\n  in " : "");
    control_print_place(out, node);
    text_puts(out, "\n");
}

static void display_expectation(Text *out, const Finding *finding, const char *target) {
    bool holds = !finding->comparison.wrong && !*finding->mismatch;
    text_printf(out, "expect %s: %s\n", value_name(finding->value),
                !holds                           ? "FAILED"
                : finding->comparison.error == 0 ? "exact"
                                                 : "noise");
    if (!holds) {
        display_finding(out, finding, target, "expected");
        display_error(out, &finding->comparison);
    }
}

void display_outcome(Text *out, const Graph *graph, const Outcome *outcome) {
    const Recording *run = &outcome->run;
    if (run->crash.kind != NO_CRASH) {
        display_crash(out, outcome->target.name, &run->crash, NULL);
        if (run->crash.node >= 0 && run->crash.node < graph->nodes.count)
            display_node(out, graph->nodes.items[run->crash.node]);
        return;
    }
    for (int i = 0; i < graph->outputs.count; i++) {
        const Value *output = graph->outputs.items[i];
        if (output)
            display_tensor(out, value_name(output), run->outputs[i], output->is_scalar,
                           (Notation){0});
        else
            text_puts(out, "none\n");
    }
    for (int i = 0; i < graph->expectations.count; i++)
        display_expectation(out, &outcome->expectations[i], outcome->target.name);
}

static void end_with_kernel_count(Text *out, const Diff *diff) {
    if (diff->kernel_count > 0)
        text_printf(out, ", in %d kernel%s", diff->kernel_count, plural(diff->kernel_count));
    text_puts(out, "\n");
}

static void display_agreement(Text *out, const Diff *diff) {
    display_verdict(out, diff->verdict);
    text_printf(out, "%s and %s %s", diff->on.name, diff->against.name,
                diff->verdict == EXACT ? "give the same bits"
                                       : "differ by no more than rounding explains");
    end_with_kernel_count(out, diff);
}

static const char *side_of(const Diff *diff) {
    return diff->side && !str_equal(diff->side, "both") ? diff->side : diff->on.name;
}

static void display_fault_heading(Text *out, const Diff *diff) {
    const char *side = side_of(diff);
    display_verdict(out, diff->verdict);
    if (diff->verdict == UNSURE)
        text_printf(out, "cannot judge %s", side);
    else if (diff->verdict == PRECISION)
        text_printf(out, "%s skips a rounding to f16 or bf16", side);
    else if (str_equal(diff->side, "both"))
        text_printf(out, "both %s and %s are wrong", diff->on.name, diff->against.name);
    else if (diff->users_rule)
        display_users_rule(out, diff, "", " makes the result wrong");
    else
        text_printf(out, "%s is wrong", side);
    if (diff->node)
        text_printf(out, ", first at %s", diff_node_name(diff));
    if (diff->kernel)
        text_printf(out, " in %s", diff->kernel);
    text_puts(out, "\n");
}

static void display_fault(Text *out, const Diff *diff) {
    display_fault_heading(out, diff);
    if (diff->node)
        display_node(out, diff->node);
    if (!diff->finding.value)
        return;
    display_finding(out, &diff->finding, side_of(diff), diff->side ? "ref" : diff->against.name);
    if (diff->has_other)
        display_reading(out, diff->upheld, diff->other, diff->finding.comparison.dtype);
    display_error(out, &diff->finding.comparison);
    if (*diff->finding.comparison.pattern)
        text_printf(out, "  pattern: %s\n", diff->finding.comparison.pattern);
}

static void display_leniency(Text *out, const Leniency *leniency) {
    if (!leniency->value && !leniency->open)
        return;
    text_puts(out, "  could miss: ");
    if (leniency->value)
        text_printf(out, "an error below %.2g of a value's size, at most (in %s)%s",
                    leniency->share, value_name(leniency->value), leniency->open ? ", and " : "");
    if (leniency->open)
        text_printf(out, "any error in %" PRId64 " element%s whose value is open", leniency->open,
                    plural(leniency->open));
    text_puts(out, "\n");
}

static void display_remarks(Text *out, const Diff *diff) {
    if (diff->verdict == NOISE || diff->verdict == PRECISION)
        display_leniency(out, &diff->leniency);
    if (diff->nonfinite)
        text_printf(out, "  the first %s is in %s\n", diff->is_nan ? "NaN" : "infinity",
                    value_name(diff->nonfinite));
    if (diff->varying)
        text_printf(out, "  the result of %s varies between runs\n", diff->varying);
}

void display_diff(Text *out, const Diff *diff) {
    if (diff->verdict == EXACT || diff->verdict == NOISE)
        display_agreement(out, diff);
    else if (diff->verdict == CRASH)
        display_crash(out, diff->side, &diff->crash, diff);
    else
        display_fault(out, diff);
    if (diff->verdict == CRASH && diff->node)
        display_node(out, diff->node);
    if (diff->upheld && !str_equal(diff->upheld, "ref"))
        text_printf(out, "  the reference agrees with %s\n", diff->upheld);
    display_remarks(out, diff);
    if (diff->note.length) {
        text_puts(out, "  note: ");
        text_puts_lines(out, diff->note.chars);
        text_puts(out, "\n");
    }
}

void display_unchecked(Text *out, const Ruling *ruling) {
    VEC_EACH(part, ruling->unchecked) {
        text_puts(out, "  not checked: ");
        text_puts_lines(out, part->what);
        text_puts(out, ": ");
        text_puts_lines(out, part->why);
        text_puts(out, "\n");
    }
}

void display_site(Text *out, const Site *site) {
    text_printf(out, "in the %s pass of call %d of ", site->phase, site->call);
    text_puts_lines(out, site->function);
    if (site->rank >= 0)
        text_printf(out, " on rank %d", site->rank);
    text_puts(out, site->source ? ", at " : "");
    text_puts_lines(out, site->source ? site->source : "");
}

static void display_first_nonfinite(Text *out, const Ruling *ruling) {
    const char *kernel = ruling->nonfinite.kernel;
    text_printf(out, "  the program's first %s is in %s%s%s, ",
                ruling->nonfinite.is_nan ? "NaN" : "infinity", ruling->nonfinite.node,
                kernel ? ", from " : "", kernel ? kernel : "");
    display_site(out, &ruling->nonfinite.site);
    text_printf(out, "; the uncompiled function %s\n",
                ruling->nonfinite.is_uncompiled_too ? "makes one too" : "makes none there");
}

static void display_program(Text *out, const Ruling *ruling) {
    VEC_EACH(one, ruling->cases) {
        if (verdict_status((*one)->diff.verdict, ruling->is_strict) != STATUS_FINDING)
            continue;
        Diff diff = case_blamed(*one);
        diff.nonfinite = NULL;
        display_diff(out, &diff);
        text_puts(out, "  ");
        display_site(out, &(*one)->site);
        text_puts(out, "\n");
    }
    Verdict verdict = ruling_verdict(ruling);
    if (!ruling_has_finding(ruling)) {
        display_verdict(out, verdict);
        text_printf(out,
                    "nothing wrong was found in %d call%s of %d function%s, with %d kernel%s%s\n",
                    ruling->checked.calls, plural(ruling->checked.calls), ruling->checked.functions,
                    plural(ruling->checked.functions), ruling->checked.kernels,
                    plural(ruling->checked.kernels),
                    verdict == UNSURE      ? ", but not everything was checked"
                    : verdict == PRECISION ? "; some skip a rounding to f16 or bf16"
                                           : "");
    }
    if (ruling->nonfinite.node)
        display_first_nonfinite(out, ruling);
    display_unchecked(out, ruling);
}

/* Unless it is a finding, `precision` is told as briefly as any other pass. */
static void display_case(Text *out, const Diff *diff, bool is_strict) {
    if (diff->verdict != PRECISION || is_strict) {
        display_diff(out, diff);
        return;
    }
    display_fault_heading(out, diff);
    display_remarks(out, diff);
}

void display_ruling(Text *out, const Ruling *ruling) {
    if (ruling->is_of_program) {
        display_program(out, ruling);
        return;
    }
    bool is_partial = ruling_verdict(ruling) == UNSURE &&
                      (ruling->cases.count != 1 || ruling->worst->diff.verdict != UNSURE);
    if (is_partial) {
        display_verdict(out, UNSURE);
        text_puts(out, "nothing wrong was found, but not everything was checked\n");
    }
    VEC_EACH(one, ruling->cases) {
        if (is_partial && (*one)->diff.verdict != UNSURE)
            continue;
        if (ruling->cases.count > 1) {
            text_printf(out, "graph %d, ", (*one)->number);
            text_puts_lines(out, (*one)->label);
            text_puts(out, ":\n");
        }
        display_case(out, &(*one)->diff, ruling->is_strict);
    }
    display_unchecked(out, ruling);
}

void display_culprits(Text *out, const Bisection *b) {
    VEC_EACH(culprit, b->culprits) {
        text_printf(out, "%s%s%s", culprit == b->culprits.items ? "" : "\n  only together with ",
                    culprit->pass, culprit->rule ? ": " : "");
        text_puts_lines(out, culprit->rule ? culprit->rule : "");
        if (culprit->place) {
            text_puts(out, *culprit->place ? ", at " : "");
            text_puts_lines(out, culprit->place);
            text_puts(out, ", which your program has added to the compiler");
        }
        if (culprit->number)
            text_printf(out, " on %s (rewrite #%d)", culprit->subject, culprit->number);
    }
}

void display_add_wording(json_t *result, const Diff *diff, const Bisection *b) {
    Text failure = {0}, guilty = {0};
    bool had_colour = colour_is_on();
    colour_switch(false);
    Diff blamed = *diff;
    if (b)
        bisection_mark(b, &blamed);
    display_diff(&failure, &blamed);
    colour_switch(had_colour);
    if (b)
        display_culprits(&guilty, b);
    json_object_update_new(result, json_pack("{s:o, s:o}", "failure", json_text(failure.chars),
                                             "guilty", json_text(guilty.chars)));
    text_free(&failure);
    text_free(&guilty);
}
