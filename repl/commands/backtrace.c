/* backtrace.c: from a kernel's lines, through the rewrites, to the source node and its Python. */
#include "repl/commands.h"
#include "step/json.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_KERNEL_LINES = 40 };

static const Node *node_in_remark(const Graph *graph, const char *line) {
    ScopedArena arena = {0};
    const char *in_c = strstr(line, "; // "), *in_python = strstr(line, "  # ");
    const char *name = in_c        ? in_c + strlen("; // ")
                       : in_python ? in_python + strlen("  # ")
                                   : NULL;
    const Value *value =
        name ? graph_find(graph, arena_strndup(&arena, name, strcspn(name, ":\n"))) : NULL;
    return value ? value->node : NULL;
}

/* KERNEL:LINE, with the lines counted as `kernel` shows them. */
static const Node *node_at_line(Invocation *call, const char *place, Arena *arena) {
    const Stepper *stepper = &call->session->stepper;
    const char *colon = strrchr(place, ':');
    const StageKernel *kernel =
        kernel_named(call, &stepper->stages, arena_strndup(arena, place, (size_t)(colon - place)));
    long number = strtol(colon + 1, NULL, 10);
    const char *rest = kernel && number > 0 ? str_from_line(kernel->source, number) : NULL;
    const char *line = rest ? arena_strndup(arena, rest, strcspn(rest, "\n")) : NULL;
    const Node *node = line ? node_in_remark(stepper->stages.source, line) : NULL;
    if (!node)
        diag_fail(call->diag, "%s is not a line that computes a node", place);
    return node;
}

/* A name that a pass made is its source's with a number: gelu.17. */
const Node *node_named(Invocation *call, const char *word) {
    const Graph *graph = call->session->graph;
    ScopedArena arena = {0};
    const Value *value = graph_find(graph, word);
    const char *dot = strrchr(word, '.');
    if (!value && dot)
        value = graph_find(graph, arena_strndup(&arena, word, (size_t)(dot - word)));
    const Node *node = value ? value->node : NULL;
    if (!node && strchr(word, ':') && session_prepare_steps(call->session, call->diag) &&
        call->session->stepper.stages.marks_lines)
        node = node_at_line(call, word, &arena);
    else if (!node)
        graph_suggest(graph, word, call->diag);
    return node;
}

static const Node *node_wanted(Invocation *call) {
    const Stepper *stepper = &call->session->stepper;
    if (word_at(call, 0))
        return node_named(call, word_at(call, 0));
    const Node *here = stepper->place.rewrites
                           ? stepper->stages.log.items[stepper->place.rewrites - 1].source
                           : NULL;
    if (!here && !call->session->focus)
        diag_fail(call->diag, "no node is being rewritten here; usage: %s", call->command->usage);
    return call->session->focus ? call->session->focus : here;
}

static void add_kernel_lines(Text *out, json_t *lines, const StageKernel *kernel,
                             const Node *source, Arena *arena) {
    char *rest = arena_strdup(arena, kernel->source);
    for (int number = 1; rest; number++) {
        const char *line = strsep(&rest, "\n"), *code = line + strspn(line, " ");
        if (!str_ends_with(line, arena_printf(arena, "; // %s", node_name(source))) &&
            !str_ends_with(line, arena_printf(arena, "  # %s", node_name(source))))
            continue;
        json_array_append_new(lines, json_pack("{s:s, s:i, s:o}", "kernel", kernel->name, "number",
                                               number, "code", json_text(code)));
        if (json_array_size(lines) <= MOST_KERNEL_LINES)
            text_printf(out, "%s:%d  %s\n", kernel->name, number, code);
    }
}

static json_t *trace_kernels(Text *out, const Stages *stages, const Node *source, Arena *arena) {
    json_t *lines = json_array();
    VEC_EACH(kernel, stages->kernels)
        if (stage_kernel_computes(kernel, source))
            add_kernel_lines(out, lines, kernel, source, arena);
    const StageKernel *whole = json_array_size(lines) ? NULL : stages_kernel_of(stages, source);
    if (whole) {
        text_printf(out, "%s\n", whole->name);
        json_array_append_new(lines, json_pack("{s:o}", "kernel", json_text(whole->name)));
    }
    if (json_array_size(lines) > MOST_KERNEL_LINES)
        text_printf(out, "... and %zu more lines\n", json_array_size(lines) - MOST_KERNEL_LINES);
    return lines;
}

static bool concerns(const Stages *stages, const Rewrite *rewrite, const Node *source) {
    VEC_EACH(kernel, stages->kernels)
        if ((int)rewrite->pass >= stages->first_kernel_pass &&
            str_equal(kernel->name, rewrite->subject))
            return stage_kernel_computes(kernel, source);
    return rewrite->source == source;
}

/* A .tg file may have only what lies under its own folder read. A script has been run anyway. */
static const char *python_line(const Session *session, Origin origin, Arena *arena) {
    const Graph *graph = session->graph;
    Diag ignored = {0};
    Text text = {0};
    if (!origin.file || !graph->path || !str_ends_with(origin.file, ".py"))
        return NULL;
    const char *path =
        (str_ends_with(graph->path, ".py") || live_is_stopped(session)) && file_exists(origin.file)
            ? origin.file
            : path_inside(arena, path_folder(arena, graph->path), origin.file, &ignored);
    if (path)
        file_read(path, &text, &ignored);
    const char *rest = str_from_line(text_move_to(&text, arena), origin.line);
    return rest && *rest ? arena_strndup(arena, rest, strcspn(rest, "\r\n")) : NULL;
}

static bool backtrace_command(Invocation *call) {
    const Stepper *stepper = &call->session->stepper;
    ScopedArena arena = {0};
    const Node *source =
        expect_words(call, 0, 1) && session_prepare_steps(call->session, call->diag)
            ? node_wanted(call)
            : NULL;
    if (source) {
        json_t *lines = trace_kernels(&call->out, &stepper->stages, source, &arena),
               *rewrites = json_array();
        for (int number = stepper->stages.log.count; number > 0; number--) {
            if (concerns(&stepper->stages, &stepper->stages.log.items[number - 1], source)) {
                stepper_describe_rewrite(stepper, number, &call->out);
                json_array_append_new(rewrites, rewrite_as_json(stepper, number));
            }
        }
        tg_print_node(&call->out, source);
        const char *python = python_line(call->session, source->origin, &arena);
        if (python) {
            text_printf(&call->out, "\n%d\t", source->origin.line);
            text_puts_printable(&call->out, python, strlen(python));
        }
        text_puts(&call->out, "\n");
        answer(call, json_pack("{s:o, s:o, s:s, s:o}", "lines", lines, "rewrites", rewrites, "node",
                               node_name(source), "python", json_text(python)));
    }
    return source != NULL;
}

const Command backtrace_commands[] = {
    {"backtrace", " bt where ", backtrace_command, LOOKING, AT_PROMPT, NODES | KERNELS,
     "backtrace [NODE | KERNEL:LINE]",
     "go from a kernel's lines through the rewrites to the source node and its Python",
     "backtrace gelu"},
    {NULL},
};
