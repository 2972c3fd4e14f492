#include "repl/commands/stops.h"

#include "repl/display/display.h"
#include <stdlib.h>
#include <string.h>

enum { MOST_NODES_NAMED = 12 };

bool stops_are_moved_by_kernels(const Session *session) {
    return live_is_stopped(session) && session->stepper.place.pass == BEFORE_ALL_PASSES;
}

/* A call whose launches were not seen still has one place to stop at. */
static int place_count(const Session *session) {
    return live_launch_count(session) ? live_launch_count(session) : 1;
}

static const char *launch_name(const Session *session, int launch) {
    const json_t *names = json_object_get(live_header(session), "launches");
    return json_string_value(json_array_get(names, (size_t)launch));
}

/* NULL where the program cannot describe it. The first look at a call asks the program. */
static const StageKernel *kernel_at(Session *session, int launch) {
    const Stages *stages = &session->stepper.stages;
    bool is_known = live_has_recording(session) && session_prepare_steps(session, &(Diag){0});
    return is_known && launch < stages->kernels.count ? &stages->kernels.items[launch] : NULL;
}

/* The first launch that has this name and computes the node; else the best that is known. */
static int launch_of(Session *session, const Node *node, const char *name) {
    int by_name = -1, by_node = -1;
    for (int launch = 0; launch < live_launch_count(session); launch++) {
        const StageKernel *kernel = node ? kernel_at(session, launch) : NULL;
        bool is_named = name && str_equal(name, launch_name(session, launch));
        bool computes = kernel && stage_kernel_computes(kernel, node);
        if (is_named && computes)
            return launch;
        by_name = is_named && by_name < 0 ? launch : by_name;
        by_node = computes && by_node < 0 ? launch : by_node;
    }
    return by_name >= 0 ? by_name : by_node >= 0 ? by_node : 0;
}

static int launch_of_finding(Session *session) {
    const Stop *stop = &session->live.stop;
    return stop->finding.length
               ? launch_of(session, stop->wrong, json_text_at(stop->facts, "kernel"))
               : -1;
}

static bool is_at_line(const char *line, const char *wanted) {
    size_t more = line ? strlen(line) - strlen(wanted) : 0;
    return line && str_ends_with(line, wanted) && (more == 0 || line[more - 1] == '/');
}

/* Either the user's own line, or the innermost, which may be a library's. */
static bool comes_from_line(const Session *session, const Node *node, const char *wanted) {
    ScopedText innermost = {0};
    if (node->origin.file)
        text_printf(&innermost, "%s:%d", node->origin.file, node->origin.line);
    const json_t *lines = json_object_get(live_header(session), "lines");
    return node->results.count && (is_at_line(innermost.chars, wanted) ||
                                   is_at_line(json_text_at(lines, node_name(node)), wanted));
}

static bool is_wanted(const Session *session, const Breakpoint *b, const Node *node) {
    return b->kind == BREAK_LINE ? comes_from_line(session, node, b->name)
           : b->kind == BREAK_OP ? str_equal(node->op->name, b->name)
                                 : node->results.count && str_equal(node_name(node), b->name);
}

/* The graph is looked at first, since the kernels of a call cost a request. */
static const Node *wanted_node(Session *session, const Breakpoint *b, int launch) {
    bool has_one = false;
    for (int id = 0; session->graph && !has_one && id < session->graph->nodes.count; id++)
        has_one = is_wanted(session, b, session->graph->nodes.items[id]);
    const StageKernel *kernel = has_one ? kernel_at(session, launch) : NULL;
    for (int i = 0; kernel && i < kernel->sources.count; i++)
        if (is_wanted(session, b, kernel->sources.items[i]))
            return kernel->sources.items[i];
    return NULL;
}

/* A kernel goes by its number, or by a part of its name. */
static bool matches(Session *session, const Breakpoint *b, int launch, const Node **node) {
    const Stop *stop = &session->live.stop;
    const char *name = launch_name(session, launch);
    char *end;
    long number = strtol(b->name, &end, 10);
    switch (b->kind) {
    case BREAK_CALL:
        return launch == 0 && number == json_integer_at(stop->facts, "call");
    case BREAK_NAN:
        return (*node = stop->nonfinite) && launch == launch_of(session, *node, NULL);
    case BREAK_KERNEL:
        return name && (*end ? strstr(name, b->name) != NULL : number == launch);
    case BREAK_LINE:
    case BREAK_NODE:
    case BREAK_OP:
        return (*node = wanted_node(session, b, launch)) != NULL;
    default:
        return false;
    }
}

/* `function` is a word of Lua's, so a condition has it as `name` too. */
static json_t *place_as_json(const Session *session, int launch, const Node *node) {
    const json_t *facts = session->live.stop.facts;
    json_t *place = json_copy((json_t *)facts);
    const char *kernel = launch_name(session, launch);
    json_object_update_new(place,
                           json_pack("{s:O, s:i, s:s}", "name", json_object_get(facts, "function"),
                                     "launch", launch, "kernel", kernel ? kernel : ""));
    if (node)
        json_object_set_new(place, "node", json_string(node_name(node)));
    return place;
}

static const Breakpoint *hit_at(Invocation *call, int launch, const Node **node) {
    Session *session = call->session;
    for (int i = 0; i < session->breakpoints.count && !call->diag->failure; i++) {
        Breakpoint b = session->breakpoints.items[i];
        const Graph *graph = session->graph;
        *node = NULL;
        bool stops = !b.is_disabled && matches(session, &b, launch, node) &&
                     (!b.condition ||
                      breakpoint_holds(call, b.condition, place_as_json(session, launch, *node)));
        if (!live_is_stopped(session) || session->graph != graph || i >= session->breakpoints.count)
            diag_fail(call->diag,
                      "a condition must not move the program or change the breakpoints");
        else if (stops)
            return &session->breakpoints.items[i];
    }
    *node = NULL;
    return NULL;
}

static void describe_kernel(Text *out, Session *session, int launch) {
    const StageKernel *kernel = kernel_at(session, launch);
    if (!launch_name(session, launch))
        return;
    text_printf(out, "Kernel %d of %d: %s", launch, live_launch_count(session),
                launch_name(session, launch));
    for (int i = 0; kernel && i < kernel->sources.count && i < MOST_NODES_NAMED; i++)
        text_printf(out, "%s %s", i ? "" : ", for", node_name(kernel->sources.items[i]));
    text_puts(out, kernel && kernel->sources.count > MOST_NODES_NAMED ? " ...\n" : "\n");
}

static void describe_call(Text *out, const json_t *facts) {
    const json_t *rank = json_object_get(facts, "rank");
    text_puts(out, "Stopped ");
    display_site(out, &(Site){json_text_at(facts, "function"), (int)json_integer_at(facts, "call"),
                              json_text_at(facts, "phase"), json_text_at(facts, "source"),
                              json_is_integer(rank) ? (int)json_integer_value(rank) : -1});
    text_puts(out, ".\n");
}

/* `hit` and `node` may be NULL. */
static bool arrive(Invocation *call, int launch, bool names_call, const Breakpoint *hit,
                   const Node *node) {
    Session *session = call->session;
    Stop *stop = &session->live.stop;
    const StageKernel *kernel = kernel_at(session, launch);
    bool is_at_finding = launch == launch_of_finding(session);
    stop->launch = launch;
    node = node ? node : is_at_finding ? stop->wrong : NULL;
    session->focus = node || !kernel || !kernel->sources.count ? node : VEC_LAST(kernel->sources);
    call->status = is_at_finding ? STATUS_FINDING : STATUS_CLEAN;
    json_t *place = place_as_json(session, launch, session->focus);
    if (hit)
        json_object_set_new(place, "breakpoint", json_integer(hit->number));
    if (call->wants_json) {
        session_print_json(session, place);
        return true;
    }
    json_decref(place);
    if (hit)
        text_printf(&call->out, "Breakpoint %d. ", hit->number);
    if (is_at_finding)
        text_puts(&call->out, stop->finding.chars);
    if (names_call || hit || is_at_finding)
        describe_call(&call->out, stop->facts);
    if (hit && hit->kind == BREAK_NAN)
        text_printf(&call->out, "The first value that is not finite is %s.\n", node_name(node));
    describe_kernel(&call->out, session, launch);
    return true;
}

/* True if it has stopped in this call, from that launch on. */
static bool stop_in_call(Invocation *call, int launch, int direction) {
    Session *session = call->session;
    int finding = launch_of_finding(session);
    for (; launch >= 0 && launch < place_count(session) && !call->diag->failure;
         launch += direction) {
        const Node *node;
        const Breakpoint *hit = hit_at(call, launch, &node);
        if (call->diag->failure)
            break;
        if (hit || launch == finding)
            return arrive(call, launch, true, hit, node);
    }
    return false;
}

static bool run_to_stop(Invocation *call) {
    bool was_interrupted = false;
    while (live_next_call(call, &was_interrupted)) {
        if (was_interrupted || interrupt_pending()) {
            interrupt_clear();
            return arrive(call, 0, true, NULL, NULL);
        }
        if (stop_in_call(call, 0, 1) || call->diag->failure)
            break;
    }
    return !call->diag->failure;
}

bool stops_run(Invocation *call) {
    return live_start(call) && run_to_stop(call);
}

bool stops_continue(Invocation *call, int direction) {
    if (stop_in_call(call, call->session->live.stop.launch + direction, direction))
        return true;
    return !call->diag->failure &&
           (direction > 0 ? run_to_stop(call) : arrive(call, 0, false, NULL, NULL));
}

/* A finding ends a move, as it would a `continue`. */
bool stops_move(Invocation *call, int count) {
    Session *session = call->session;
    int from = session->live.stop.launch, launch = from + count;
    bool has_left = false, was_interrupted = false;
    for (; !was_interrupted; from = -1, has_left = true) {
        int finding = launch_of_finding(session);
        launch = finding > from && finding < launch ? finding : launch;
        if (launch < place_count(session))
            break;
        launch -= place_count(session);
        if (!live_next_call(call, &was_interrupted))
            return !call->diag->failure;
    }
    return arrive(call, launch > 0 && !was_interrupted ? launch : 0, has_left, NULL, NULL);
}

bool stops_finish(Invocation *call) {
    const Session *session = call->session;
    return stops_move(call, place_count(session) - 1 - session->live.stop.launch);
}

bool stops_judge_changes(Invocation *call) {
    Session *session = call->session;
    const Stop *stop = &session->live.stop;
    if (!live_repeat_call(call, NULL))
        return !call->diag->failure;
    if (stop->finding.length)
        return arrive(call, launch_of_finding(session), true, NULL, NULL);
    if (!call->wants_json)
        text_printf(&call->out, "%s: on the same inputs, this call now has no finding.\n",
                    json_text_at(stop->facts, "verdict"));
    return arrive(call, stop->launch, false, NULL, NULL);
}

static bool kill_command(Invocation *call) {
    if (!expect_words(call, 0, 0))
        return false;
    if (!call->session->live.watch)
        return diag_fail(call->diag, "no program is running");
    live_end(call->session);
    return true;
}

const Command stops_commands[] = {
    {"kill", NULL, kill_command, MOVING, AT_PROMPT, 0, "kill", "end the running program", "kill"},
    {NULL},
};
