/* list.c: the commands that show the program. */
#include "emit/emit.h"
#include "repl/commands.h"
#include "repl/display/colour.h"
#include "step/json.h"

#include <string.h>

static bool list_command(Invocation *call) {
    Session *session = call->session;
    const Stepper *stepper = &session->stepper;
    if (!expect_words(call, 0, 1) || !session_needs_graph(session, call->diag))
        return false;
    const Node *source = word_at(call, 0) ? node_named(call, word_at(call, 0)) : NULL;
    if (call->diag->failure ||
        (stepper->place.pass != BEFORE_ALL_PASSES && !session_prepare_steps(session, call->diag)))
        return false;
    Stages unrecorded = {.source = session->graph};
    return stages_list(stepper->place.pass == BEFORE_ALL_PASSES ? &unrecorded : &stepper->stages,
                       stepper->place, source, &call->out, call->diag);
}

static bool changes_command(Invocation *call) {
    Session *session = call->session;
    ScopedText changes = {0};
    if (!expect_words(call, 0, 0) || !session_prepare_steps(session, call->diag) ||
        !stepper_changes(&session->stepper, &changes, call->diag))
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
    return true;
}

/* A name that several launches have means the one at the stop, if that has it. */
const StageKernel *kernel_named(Invocation *call, const Stages *stages, const char *name) {
    int launch = call->session->live.stop.launch;
    bool is_of_stop =
        live_is_stopped(call->session) && stages->record && launch < stages->kernels.count;
    if (is_of_stop && (!name || str_equal(name, stages->kernels.items[launch].name)))
        return &stages->kernels.items[launch];
    return stages_find_kernel(stages, name ? name : "", call->diag);
}

static bool show_level(Invocation *call, const StageKernel *kernel, const char *level) {
    const char *path = json_text_at(json_object_get(kernel->details, "levels"), level);
    return path ? file_read(path, &call->out, call->diag)
                : diag_fail_as(call->diag, FAIL_UNAVAILABLE,
                               "%s has no %s, which only a kernel of Triton's has", kernel->name,
                               level);
}

/* Without a kernel, it needs a lowering. */
static bool show_kernels(Invocation *call, const Stages *stages, const char *name,
                         const char *level) {
    const Program *program = stages->lowering ? stages->lowering->program : NULL;
    const StageKernel *kernel = name || !program ? kernel_named(call, stages, name) : NULL;
    bool as_ptx = str_equal(level, "ptx");
    if (call->diag->failure)
        return false;
    if (level && !(as_ptx && program))
        return kernel ? show_level(call, kernel, level) : expect_words(call, 2, 2);
    if (as_ptx && program) {
        ScopedText source = {0};
        emit_file(&source, stages->lowering,
                  kernel ? program->kernels.items[kernel - stages->kernels.items] : NULL);
        host_compile_ptx(stages->host, source.chars, &call->out, call->diag);
    } else if (kernel) {
        if (!stages->marks_lines)
            text_printf(&call->out, "// %s\n", kernel->name);
        text_puts_lines(&call->out, kernel->source);
    } else {
        program_print(&call->out, program);
    }
    return !call->diag->failure;
}

static bool kernel_command(Invocation *call) {
    Session *session = call->session;
    const char *name = NULL, *on = call->options->on;
    const char *level = NULL;
    for (int i = 0; word_at(call, i); i++) {
        if (str_is_listed(" ttir ttgir llir ptx ", word_at(call, i)))
            level = word_at(call, i);
        else if (str_equal(word_at(call, i), "on") && word_at(call, i + 1))
            on = word_at(call, ++i);
        else if (name)
            return expect_words(call, 0, i);
        else
            name = word_at(call, i);
    }
    Target target;
    if (!session_needs_graph(session, call->diag) ||
        !session_compiler(session, session->graph, on, &target, call->diag))
        return false;
    bool has_own_ptx = !target.kind->uses_own_passes && target_device(&target) == DEVICE_CUDA;
    if (str_equal(level, "ptx") && !has_own_ptx && !live_is_stopped(session))
        target_find(device_names[DEVICE_CUDA], &target, call->diag);
    if (target.kind->generate && !name && !level && !live_is_stopped(session))
        return target.kind->generate(&session->host, &target, session->graph, &call->out,
                                     call->diag);
    /* The cursor stays where it is, also when the kernel is of another target. */
    const Target *stepped = &session->stepper.stages.target;
    Stepper spare = {0}, *stepper = !stepped->kind || str_equal(stepped->name, target.name)
                                        ? &session->stepper
                                        : &spare;
    bool ok = stepper_prepare(stepper, &session->host, session->graph, &target, call->diag) &&
              show_kernels(call, &stepper->stages, name, level);
    stepper_reset(&spare);
    return ok;
}

const Command list_commands[] = {
    {"list", " l ", list_command, LOOKING, AT_PROMPT, NODES, "list [NODE]",
     "show the program as it is here, or its lines for one source node", "list softmax"},
    {"changes", NULL, changes_command, LOOKING, AT_PROMPT, 0, "changes",
     "show what this rewrite or pass changed", "changes"},
    {"kernel", " k ", kernel_command, LOOKING, AT_PROMPT, KERNELS | NODES,
     "kernel [K] [ttir|ttgir|llir|ptx]",
     "show generated code: all of it, or a kernel by name, number or node", "kernel 3 ptx"},
    {NULL},
};
