/* run.c: run, lower, import, export and save: the commands that take one graph. */
#include "base/inputs.h"
#include "io/export.h"
#include "repl/commands/stops.h"
#include "repl/crashes.h"
#include "repl/display/display.h"
#include "step/json.h"

static void show_outcome(Invocation *call, const Subject *subject, const Graph *graph,
                         const Outcome *outcome) {
    json_t *report = call->wants_json ? outcome_as_json(graph, outcome) : NULL;
    if (!report)
        display_outcome(&call->out, graph, outcome);
    crash_advise(call, subject, graph, outcome->target.name, &outcome->run.crash, report);
    int node = outcome->run.crash.kind != NO_CRASH ? outcome->run.crash.node : -1;
    if (graph == call->session->graph && node >= 0 && node < graph->nodes.count)
        call->session->focus = graph->nodes.items[node];
    if (report)
        session_print_json(call->session, report);
}

/* `print` reads from the reference unless it is told otherwise. */
static bool prepare_for_prints(Session *session, const Target *target, Diag *d) {
    Target reference;
    return snapshots_take(&session->snapshots, &session->host, target, session->graph, d) &&
           (target_is_reference(target) ||
            (target_find("ref", &reference, d) &&
             snapshots_take(&session->snapshots, &session->host, &reference, session->graph, d)));
}

static bool run(Invocation *call, const Subject *subject) {
    Session *session = call->session;
    Graph *graph = subject_graph(call, subject);
    Target target;
    Outcome outcome = {0};
    bool ok = session_target(session, graph, subject->on, "ref", &target, call->diag) &&
              inspect_run(&session->host, &target, graph, &outcome, call->diag);
    if (ok) {
        session_note_default(session, subject->on, &target);
        show_outcome(call, subject, graph, &outcome);
    }
    if (ok && graph == session->graph && !outcome.has_failed && !target.kind->compiles_slowly)
        ok = prepare_for_prints(session, &target, call->diag);
    call->status = outcome.has_failed ? STATUS_FINDING : STATUS_CLEAN;
    recording_free(&outcome.run);
    return ok;
}

static bool lower(Invocation *call, const Subject *subject) {
    Session *session = call->session;
    Graph *graph = subject_graph(call, subject);
    Target target;
    json_auto_t *lowered = session_compiler(session, graph, subject->on, &target, call->diag)
                               ? lower_as_json(&session->host, &target, graph, call->options->to,
                                               call->wants_json, call->diag)
                               : NULL;
    if (lowered && call->wants_json)
        session_print_json(session, json_incref(lowered));
    else if (lowered)
        text_puts(&call->out, json_text_at(lowered, "text"));
    return !call->diag->failure;
}

static void count_opaque(const Host *host, const Graph *graph, json_t *names) {
    VEC_EACH(node, graph->nodes) {
        if (node_prim(*node) == P_OPAQUE) {
            host_note(host, "%s is opaque, so it needs PyTorch to run", (*node)->op->name);
            json_array_append_new(names, json_string((*node)->op->name));
        }
    }
}

static bool write_graph(Invocation *call, Graph *graph, const char *path, const char *on) {
    Session *session = call->session;
    Target target;
    ScopedText data_file = {0};
    bool ok = session_target(session, graph, on, "cpu", &target, call->diag) &&
              export_graph(&session->host, graph, &target, path, &data_file, call->diag);
    json_auto_t *opaque = json_array();
    count_opaque(&session->host, graph, opaque);
    if (ok && call->wants_json)
        session_print_json(session, json_pack("{s:o, s:o, s:i, s:O}", "output", json_text(path),
                                              "data", json_text(data_file.chars), "ops",
                                              graph_op_count(graph), "opaque", opaque));
    else if (ok && !file_is_stream(path))
        text_printf(&call->out, "Saved %s%s%s.\n", path,
                    data_file.length ? ", with its data in " : "", text_str(&data_file));
    return ok;
}

static bool export(Invocation *call, const Subject *subject) {
    return write_graph(call, subject_graph(call, subject), call->options->output, subject->on);
}

static bool export_command(Invocation *call) {
    return (call->options->output ||
            diag_fail(call->diag, "say where the result goes, with -o FILE")) &&
           with_subject(call, export);
}

/* As in an editor, it may go back to the .tg file that it came from. */
static bool save_command(Invocation *call) {
    VEC_EACH(file, call->session->graph_files)
        if (!str_ends_with(*file, ".tg"))
            inputs_add(*file);
    return expect_words(call, 1, 1) && session_needs_graph(call->session, call->diag) &&
           write_graph(call, call->session->graph, word_at(call, 0), call->options->on);
}

static bool run_command(Invocation *call) {
    bool is_of_program = call->session->live.flags && !word_at(call, 0) && !call->options->on &&
                         (!call->session->graph || live_is_stopped(call->session));
    return is_of_program ? stops_run(call) : with_subject(call, run);
}

static bool lower_command(Invocation *call) {
    return with_subject(call, lower);
}

const Command run_commands[] = {
    {"run", " r ", run_command, JOBS, ANYWHERE, TARGETS | FILES, "run [GRAPH] [--on T]",
     "run a graph, print its outputs, and check its expectations; or start the program of --args",
     "run model.tg --on cpu"},
    {"lower", NULL, lower_command, JOBS, ANYWHERE, TARGETS | FILES,
     "lower [GRAPH] [--on T] [--to PASS]", "print a stage of the lowering; by default the kernels",
     "lower model.tg --on cuda"},
    {"import", NULL, export_command, JOBS, ANYWHERE | WRITES_FILE, FILES,
     "import SOURCE -o G.tg [--graph N] [-- ARGS]",
     "turn a script, a dump, or a .pt2, .mlir or .onnx file into a .tg file",
     "import bug.py -o bug.tg"},
    {"export", NULL, export_command, JOBS, ANYWHERE | WRITES_FILE, FILES,
     "export [GRAPH] -o OUT.py|.c|.cu|.mlir|.onnx|.nvfuser.py|.dot [--on T]",
     "write a standalone repro, another compiler's format, or a drawing",
     "export small.tg -o repro.py"},
    {"save", NULL, save_command, CHANGING, AT_PROMPT, FILES, "save FILE",
     "write the source graph, with its data", "save copy.tg"},
    {NULL},
};
