/* print.c: print, stats and plot: the commands that show a value. */
#include "repl/commands.h"
#include "repl/display/charts.h"
#include "repl/display/colour.h"
#include "repl/display/display.h"
#include "repl/display/pager.h"
#include "step/json.h"

#include <string.h>

enum { PLOT_LINES = 20, PLOT_MARGIN = 4 };

/* An expression with its values. */
typedef struct Reading {
    Graph *expression;
    Recording results;
} Reading;

typedef struct Query {
    Arena arena;
    char *text;
    const char *on, *against; /* NULL when not given */
    Notation notation;
} Query;

typedef void Show(Invocation *call, const Query *query, const Tensor *tensor, bool is_scalar);

/* Takes a closing `WORD T` or `--WORD T` off the text. */
static const char *split_target(char *text, const char *word) {
    char *last = strrchr(text, ' '), *end = last;
    while (end && end > text && end[-1] == ' ')
        end--;
    char *start = end ? end - strlen(word) : text;
    if (start <= text || strncmp(start, word, strlen(word)) != 0)
        return NULL;
    start -= start - text > 2 && strncmp(start - 2, "--", 2) == 0 ? 2 : 0;
    if (start[-1] != ' ')
        return NULL;
    while (start > text && start[-1] == ' ')
        start--;
    *start = '\0';
    return last + 1;
}

static bool read_notation(Invocation *call, Query *query) {
    for (query->text++; *query->text && *query->text != ' '; query->text++) {
        if (!strchr("xatzf", *query->text))
            return diag_fail(call->diag, "there is no format /%c; `help print` lists them",
                             *query->text);
        if (*query->text == 'f')
            query->notation.is_whole = true;
        else
            query->notation.digits = *query->text == 't'   ? AS_BITS
                                     : *query->text == 'z' ? AS_HEX_BITS
                                                           : AS_HEX;
    }
    query->text += strspn(query->text, " ");
    return true;
}

static bool read_query(Invocation *call, Query *query) {
    query->text = arena_strdup(&query->arena, call->text);
    if (!session_needs_graph(call->session, call->diag) ||
        (*query->text == '/' && !read_notation(call, query)))
        return false;
    query->against = split_target(query->text, "against");
    query->on = split_target(query->text, "on");
    query->against = query->against ? query->against : split_target(query->text, "against");
    return *query->text || expect_words(call, 1, 1);
}

/* A name that only the lowered graph has is evaluated there, by the reference. */
static Lowering *state_that_names(Session *session, const char *text, Diag *d) {
    const Stepper *stepper = &session->stepper;
    ScopedArena arena = {0};
    const char *name = arena_strndup(&arena, text, strcspn(text, "[ "));
    Lowering *state = NULL;
    if (stepper->place.pass != BEFORE_ALL_PASSES && strchr(name, '.') &&
        !graph_find(session->graph, name) && session_prepare_steps(session, d) &&
        stepper->stages.lowering_at)
        state = stepper->stages.lowering_at(&stepper->stages, stepper->place, d);
    if (state && !graph_find(state->graph, name)) {
        lowering_free(state);
        state = NULL;
    }
    return state;
}

/* At a stop, values are those that the program had, unless another target is named. */
static bool evaluate_at_stop(Invocation *call, const Query *query, Reading *reading) {
    Session *session = call->session;
    ScopedRecording run = {0};
    Scope scope = {NULL, session->graph, .recorded = &run,
                   .message = watch_message(session->live.watch)};
    return live_recording(session, &run, call->diag) &&
           inspect_expression(&session->host, &scope, query->text, &reading->expression,
                              &reading->results, call->diag);
}

/* An error needs two sides, so there the reference gives way to a compiler. */
static bool evaluate(Invocation *call, const Query *query, const char *on, Reading *reading) {
    Session *session = call->session;
    const Stepper *stepper = &session->stepper;
    if (live_has_recording(session) &&
        (!on || str_equal(on, session->graph->target) || str_equal(on, "inductor")))
        return evaluate_at_stop(call, query, reading);
    ScopedLowering *state = on ? NULL : state_that_names(session, query->text, call->diag);
    Target target;
    Scope scope = {&target, state ? state->graph : session->graph,
                   .snapshots = state ? NULL : &session->snapshots};
    if (stepper->place.rewrites > 0 && stepper->stages.target.kind->stage_value) {
        scope.staged = &stepper->stages.target;
        scope.rewrites = stepper->place.rewrites;
    }
    bool ok = !call->diag->failure &&
              (query->against ? session_compiler(session, session->graph, on, &target, call->diag)
                              : session_target(session, session->graph, state ? "ref" : on, "ref",
                                               &target, call->diag)) &&
              inspect_expression(&session->host, &scope, query->text, &reading->expression,
                                 &reading->results, call->diag);
    if (ok && !state)
        session_note_default(session, on, &target);
    return ok;
}

static Tensor *error_between(Invocation *call, const Tensor *got, const Tensor *expected) {
    if (tensor_same_type(got, expected))
        return tensor_errors(got, expected, NULL, call->diag);
    diag_fail(call->diag, "the two targets give it different dtypes or shapes");
    return NULL;
}

static bool show_each(Invocation *call, Show *show) {
    Query query = {0};
    Reading sides[2] = {0};
    bool ok = read_query(call, &query) && evaluate(call, &query, query.on, &sides[0]) &&
              (!query.against || evaluate(call, &query, query.against, &sides[1]));
    if (ok && query.against)
        query.text =
            arena_printf(&query.arena, "the error of %s against %s", query.text, query.against);
    for (int i = 0; ok && i < sides[0].results.output_count; i++) {
        Tensor *own = sides[0].results.outputs[i];
        ScopedTensor *shown = query.against ? error_between(call, own, sides[1].results.outputs[i])
                                            : tensor_share(own);
        if ((ok = shown != NULL))
            show(call, &query, shown, sides[0].expression->outputs.items[i]->is_scalar);
    }
    for (int i = 0; i < COUNT_OF(sides); i++) {
        recording_free(&sides[i].results);
        graph_release(sides[i].expression);
    }
    arena_release(&query.arena);
    return ok;
}

static void print_tensor(Invocation *call, const Query *query, const Tensor *tensor,
                         bool is_scalar) {
    if (call->wants_json)
        session_print_json(call->session, tensor_as_json(query->text, tensor));
    else
        display_tensor(&call->out, query->text, tensor, is_scalar, query->notation);
}

static void print_title(Invocation *call, const Query *query, const Tensor *tensor) {
    text_printf(&call->out, "%s: ", query->text);
    tensor_print_type(&call->out, tensor);
    text_puts(&call->out, dtype_is_complex(tensor->dtype) ? ", by magnitude\n" : "\n");
}

static void print_stats(Invocation *call, const Query *query, const Tensor *tensor,
                        bool is_scalar) {
    (void)is_scalar;
    Stats stats = stats_of(tensor);
    if (call->wants_json) {
        session_print_json(call->session, stats_as_json(&stats));
        return;
    }
    print_title(call, query, tensor);
    chart_stats(&call->out, &stats);
}

static void print_plot(Invocation *call, const Query *query, const Tensor *tensor, bool is_scalar) {
    (void)is_scalar;
    ScopedArena arena = {0};
    int columns = terminal_columns(call->session->results);
    columns = columns > 2 * PLOT_MARGIN ? columns - PLOT_MARGIN : PLOT_MARGIN;
    Heat heat = heat_of(tensor, colour_is_on() ? 2 * PLOT_LINES : PLOT_LINES, columns, &arena);
    if (call->wants_json) {
        session_print_json(call->session, heat_as_json(&heat));
    } else {
        print_title(call, query, tensor);
        chart_heat(&call->out, &heat, columns);
    }
}

static bool print_command(Invocation *call) {
    return show_each(call, print_tensor);
}

static bool stats_command(Invocation *call) {
    return show_each(call, print_stats);
}

static bool plot_command(Invocation *call) {
    return show_each(call, print_plot);
}

const Command print_commands[] = {
    {"print", " p ", print_command, LOOKING, AT_PROMPT | TAKES_TEXT, NODES, "print EXPR [on T]",
     "show a value on a target, ref by default; print/x gives hex floats, /t bits, /z bits in hex, "
     "/f every element",
     "print/x amax(abs(y[0, 2:5])) on cuda"},
    {"stats", NULL, stats_command, LOOKING, AT_PROMPT | TAKES_TEXT, NODES,
     "stats EXPR [on T] [against T]",
     "give the range, the NaNs and a histogram of a value, or of its error", "stats y on cuda"},
    {"plot", NULL, plot_command, LOOKING, AT_PROMPT | TAKES_TEXT, NODES,
     "plot EXPR [on T] [against T]",
     "draw a heat map of a value, or of the error between two targets",
     "plot y[0] on cuda against ref"},
    {NULL},
};
