/* list.c: the commands that show the program. */
#include "format/tg/tg.h"
#include "repl/commands.h"
#include "repl/display/colour.h"
#include "step/json.h"

#include <string.h>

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
    if (out->length == length)
        text_printf(out, "Nothing is left of %s here.\n", node_name(source));
}

static void list_foreign(Text *out, const Stepper *stepper, const Node *source) {
    const char *text = stepper->foreign->texts.items[stepper->place.rewrites - 1];
    Arena arena = {0};
    Diag ignored = {0};
    size_t length = out->length;
    const char *mark = source ? arena_printf(&arena, "  # %s", node_name(source)) : "";
    for (char *rest = arena_strdup(&arena, text); rest && *rest;) {
        const char *line = strsep(&rest, "\n");
        if (str_ends_with(line, mark))
            text_puts_lines(out, arena_printf(&arena, "%s\n", line));
    }
    bool is_last = stepper->place.rewrites == stepper->rewrite_count;
    const StageKernel *kernel =
        source && is_last ? stepper_find_foreign_kernel(stepper, node_name(source), &ignored)
                          : NULL;
    if (kernel)
        text_puts_lines(out, kernel->source);
    if (source && out->length == length)
        text_printf(out, "Nothing is left of %s here.\n", node_name(source));
    arena_release(&arena);
}

static bool list_command(Invocation *call) {
    Session *session = call->session;
    const Stepper *stepper = &session->stepper;
    if (!expect_words(call, 0, 1) || !session_needs_graph(session, call->diag))
        return false;
    const Node *source = word_at(call, 0) ? node_named(call, word_at(call, 0)) : NULL;
    if (call->diag->failure ||
        (stepper->place.pass != BEFORE_ALL_PASSES && !session_prepare_steps(session, call->diag)))
        return false;
    bool has_moved = stepper->place.pass != BEFORE_ALL_PASSES;
    if (has_moved && stepper->foreign) {
        list_foreign(&call->out, stepper, source);
        return true;
    }
    Lowering *state =
        has_moved ? stepper_state(stepper, &session->host, stepper->place, call->diag) : NULL;
    if (call->diag->failure)
        return false;
    if (source)
        list_node(&call->out, state ? state->graph : session->graph, state ? state->program : NULL,
                  source);
    else if (state)
        lowering_print(&call->out, state);
    else
        tg_print(&call->out, session->graph, TG_LISTING);
    lowering_free(state);
    return true;
}

static bool changes_command(Invocation *call) {
    Session *session = call->session;
    Text changes = {0};
    if (!expect_words(call, 0, 0) || !session_prepare_steps(session, call->diag) ||
        !stepper_changes(&session->stepper, &session->host, &changes, call->diag))
        return false;
    json_t *sides[] = {json_array(), json_array()};
    text_puts(&call->out, changes.length ? "" : "No changes.\n");
    for (char *rest = changes.chars; rest && *rest;) {
        const char *line = strsep(&rest, "\n");
        json_array_append_new(sides[*line == '+'], json_text(line + strlen("+ ")));
        text_printf(&call->out, "%s%s%s\n", colour(*line == '+' ? GREEN : RED), line,
                    colour(PLAIN));
    }
    answer(call, json_pack("{s:o, s:o}", "removed", sides[0], "added", sides[1]));
    text_free(&changes);
    return true;
}

static bool show_kernels(Invocation *call, const Lowering *lowering, const char *name,
                         bool as_ptx) {
    const Kernel *kernel = name ? program_find_kernel(lowering->program, name, call->diag) : NULL;
    if (name && !kernel)
        return false;
    if (as_ptx) {
        Text source = {0};
        emit_file(&source, lowering, kernel);
        host_compile_ptx(&call->session->host, source.chars, &call->out, call->diag);
        text_free(&source);
    } else if (kernel) {
        kernel_print(&call->out, lowering->program, kernel);
    } else {
        program_print(&call->out, lowering->program);
    }
    return !call->diag->failure;
}

/* The cursor stays where it is, also when the kernel is of another target. */
static bool show_foreign_kernel(Invocation *call, const Target *target, const char *name) {
    Session *session = call->session;
    Stepper spare = {0}, *stepper = &spare;
    if (str_equal(session->stepper.target.name, target->name) || !session->stepper.target.kind)
        stepper = &session->stepper;
    const StageKernel *kernel =
        stepper_prepare(stepper, &session->host, session->graph, target, call->diag)
            ? stepper_find_foreign_kernel(stepper, name, call->diag)
            : NULL;
    if (kernel) {
        text_printf(&call->out, "// %s\n", kernel->name);
        text_puts_lines(&call->out, kernel->source);
    }
    stepper_forget(&spare);
    return kernel != NULL;
}

static bool kernel_command(Invocation *call) {
    Session *session = call->session;
    const char *name = NULL, *on = call->options->on;
    bool as_ptx = false;
    for (int i = 0; word_at(call, i); i++) {
        if (str_equal(word_at(call, i), "ptx"))
            as_ptx = true;
        else if (str_equal(word_at(call, i), "on") && word_at(call, i + 1))
            on = word_at(call, ++i);
        else if (name)
            return expect_words(call, 0, i);
        else
            name = word_at(call, i);
    }
    Target target;
    LowerOptions options;
    if (!session_needs_graph(session, call->diag) ||
        !session_compiler(session, session->graph, as_ptx ? "cuda" : on, &target, call->diag))
        return false;
    if (target.kind->generate && !name)
        return target.kind->generate(&session->host, &target, session->graph, &call->out,
                                     call->diag);
    if (target.kind->record_stages)
        return show_foreign_kernel(call, &target, name);
    if (!target_lower_options(&session->host, &target, &options, call->diag))
        return false;
    Lowering *lowering = host_lower(&session->host, session->graph, &options, call->diag);
    bool ok = lowering && show_kernels(call, lowering, name, as_ptx);
    lowering_free(lowering);
    return ok;
}

const Command list_commands[] = {
    {"list", " l ", list_command, LOOKING, AT_PROMPT, NODES, "list [NODE]",
     "show the program as it is here, or its lines for one source node", "list softmax"},
    {"changes", NULL, changes_command, LOOKING, AT_PROMPT, 0, "changes",
     "show what this rewrite or pass changed", "changes"},
    {"kernel", " k ", kernel_command, LOOKING, AT_PROMPT, KERNELS | NODES, "kernel [K] [ptx]",
     "show generated code: all of it, or a kernel by name, number or node", "kernel 3 ptx"},
    {NULL},
};
