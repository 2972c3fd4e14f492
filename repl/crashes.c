#include "repl/crashes.h"

#include "base/hash.h"
#include "base/leftovers.h"
#include "format/tg/tg.h"
#include "repl/endings.h"
#include "step/json.h"
#include "target/builtin/execute.h"
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SAVING_SECONDS = 20, HANDLER_STACK_BYTES = 1 << 18 };

/* Gives the path, or NULL. The same graph always goes to the same file. */
static const char *save_for_report(Arena *arena, const Graph *graph) {
    Text listing = {0};
    Diag ignored = {0};
    tg_print(&listing, graph, TG_LISTING);
    const char *folder = path_user_folder(arena, "XDG_STATE_HOME", ".local/state");
    const char *path = arena_printf(arena, "%s/crash-%.12s.tg", folder ? folder : ".",
                                    hash_digest(listing.chars, listing.length).hex);
    text_free(&listing);
    return (!folder || file_make_folders(folder, &ignored)) && tg_save(graph, path, NULL, &ignored)
               ? path
               : NULL;
}

static void add_word(Text *line, const char *word) {
    text_puts(line, " ");
    text_quote_for_shell(line, word);
}

static void add_flags(Text *line, const char *flag, const char *const *values, int count) {
    for (int i = 0; i < count; i++) {
        add_word(line, flag);
        add_word(line, values[i]);
    }
}

/* Under a debugger, all but Python runs in tgdb's own process. */
static const char *debugger_for(const Target *target) {
    if (!target->kind->uses_own_passes)
        return "gdb -ex 'set follow-fork-mode child' -ex 'tcatch exec' -ex run "
               "-ex 'set follow-fork-mode parent' -ex continue --args";
    return target->kind->device == DEVICE_CUDA ? "cuda-gdb -ex run -ex 'list *$errorpc' --args"
                                               : "gdb -ex run --args";
}

static void add_graph(Text *line, const Subject *subject, const Graph *graph,
                      const LoadOptions *how) {
    add_word(line, graph->path);
    add_flags(line, "--set", how->settings, how->setting_count);
    VEC_EACH(one, subject->loaded.graphs)
        if (one->graph == graph && (subject->loaded.graphs.count > 1 || how->number))
            text_printf(line, " --graph %d", how->number ? how->number : one->number);
}

static void print_debugger(Text *line, const Session *session, const Subject *subject,
                           const Graph *graph, const Target *target) {
    const LoadOptions *how = graph == session->graph ? &session->loaded_with : &subject->options;
    char program[PATH_MAX] = "";
    text_puts(line, debugger_for(target));
    add_word(line, readlink("/proc/self/exe", program, sizeof program - 1) > 0 ? program : "tgdb");
    text_puts(line, session->host.disabled.count ? "" : " run");
    add_graph(line, subject, graph, how);
    text_printf(line, " --on %s", target->name);
    add_flags(line, "--load", session->loads.items, session->loads.count);
    add_flags(line, "--load-python", session->python_loads.items, session->python_loads.count);
    Arena arena = {0};
    VEC_EACH(rule, session->host.disabled)
        add_flags(line, "-ex", &(const char *){arena_printf(&arena, "disable %s", *rule)}, 1);
    arena_release(&arena);
    text_puts(line, session->host.disabled.count ? " -ex run --batch" : "");
    text_puts(line, how->argument_count ? " --" : "");
    for (int i = 0; i < how->argument_count; i++)
        add_word(line, how->arguments[i]);
}

static void advise(Invocation *call, json_t *report, const char *key, const char *title,
                   const char *text) {
    json_object_set_new(report, key, json_text(text));
    if (!call->wants_json) {
        text_puts(&call->out, title);
        text_puts_printable(&call->out, text, strlen(text));
        text_puts(&call->out, "\n");
    }
}

void crash_save_inputs(Invocation *call, const Graph *graph, json_t *report) {
    Arena arena = {0};
    const char *saved = graph ? save_for_report(&arena, graph) : NULL;
    if (saved)
        advise(call, report, "saved", "  the graph and its inputs are saved as ", saved);
    arena_release(&arena);
}

void crash_advise(Invocation *call, const Subject *subject, const Graph *graph, const char *target,
                  const Crash *crash, json_t *report) {
    Arena arena = {0};
    Text line = {0};
    Target found;
    const char *saved = crash->is_in_pass ? save_for_report(&arena, graph) : NULL;
    if (saved)
        advise(call, report, "saved", "  tgdb itself died in that pass; the graph is saved as ",
               saved);
    if (crash->kind == CRASHED && !str_equal(crash->cause, "compile error") && graph->path &&
        target_find(target, &found, &(Diag){0}) && !crash->is_exception) {
        print_debugger(&line, call->session, subject, graph, &found);
        advise(call, report, "debugger", "  to debug it: ", line.chars);
    }
    text_free(&line);
    arena_release(&arena);
}

/* The heap may be damaged or locked, so a copy of the process does this, and has only so long. */
static void explain_death_in_pass(int signal_number) {
    const Whereabouts *now = &lowering_now;
    Arena arena = {0};
    alarm(SAVING_SECONDS);
    dprintf(STDERR_FILENO, "tgdb: died with %s in the %s pass", signal_name(signal_number),
            pass_names[now->lowering->pass]);
    if (now->rule)
        dprintf(STDERR_FILENO, ", at rewrite #%d, %s%s%s", now->lowering->log.count + 1,
                now->rule->name, now->source ? " on " : "",
                now->source ? node_name(now->source) : "");
    dprintf(STDERR_FILENO, "\n");
    const char *saved = save_for_report(&arena, now->lowering->source);
    if (saved)
        dprintf(STDERR_FILENO, "  the graph is saved as %s\n", saved);
    _exit(0);
}

/* fork() would wait for the locks of the heap. Whoever has allowed core files gets one. */
static void on_fatal_signal(int signal_number, siginfo_t *info, void *context) {
    (void)context;
    char message[MISHAP_BYTES];
    if (signal_number == SIGBUS && mapping_explain_fault(info->si_addr, message, sizeof message))
        endings_give_up(message);
    if (signal_number == SIGSEGV && errno == ENOMEM && !lowering_now.lowering && !execution_now)
        mem_exhausted(); /* libedit, for one, mishandles a refused allocation */
    bool is_in_kernel = !lowering_now.lowering && execution_now && execution_now->step;
    pid_t helper = lowering_now.lowering ? (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : -1;
    if (helper == 0)
        explain_death_in_pass(signal_number);
    else if (helper > 0)
        waitpid(helper, NULL, 0);
    else
        dprintf(STDERR_FILENO, "tgdb: died with %s%s%s\n", signal_name(signal_number),
                is_in_kernel ? " in " : "", is_in_kernel ? execution_now->step->kernel : "");
    leftovers_end();
    struct rlimit core;
    if (!is_in_kernel && getrlimit(RLIMIT_CORE, &core) == 0 && core.rlim_cur == 0)
        _exit(STATUS_INTERNAL);
    raise(signal_number);
}

void crash_watch_own_process(void) {
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    static char stack[HANDLER_STACK_BYTES];
    sigaltstack(&(stack_t){stack, 0, sizeof stack}, NULL);
    for (int i = 0; i < COUNT_OF(fatal); i++)
        sigaction(fatal[i],
                  &(struct sigaction){.sa_sigaction = on_fatal_signal,
                                      .sa_flags = SA_SIGINFO | SA_RESETHAND | SA_ONSTACK},
                  NULL);
}
