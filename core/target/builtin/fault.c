/* fault.c: where in generated C a kernel died, or was when its time ran out. */
#include "target/builtin/execute.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_FRAMES = 48, HANDLER_STACK_BYTES = 1 << 16, LOOKUP_SECONDS = 10 };

static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGALRM};

static Dl_info running_library;

/* Names the buffer whose forbidden page was touched. */
static void explain_address(uintptr_t address) {
    const Plan *plan = execution_now->plan;
    const Step *step = execution_now->step;
    for (int i = 0; i < step_buffer_count(step); i++) {
        const PlanBuffer *buffer = &plan->buffers.items[step_buffer(plan, step, i)];
        uintptr_t end = (uintptr_t)execution_now->arguments[i].address +
                        (uintptr_t)(buffer->count * dtypes[buffer->dtype].bytes);
        if (address - end < (uintptr_t)getpagesize())
            activity_explain(i < step->reads.count ? "a read outside a buffer, past the end of "
                                                   : "a write outside a buffer, past the end of ",
                             buffer->name);
    }
}

/* Frames 0 and 1 are the handler and the kernel's trampoline. Above frame 2, an address is that of
 * the instruction after a call. */
static void on_fatal_signal(int signal_number, siginfo_t *info, void *context) {
    (void)context;
    Activity *activity = activity_of_this_process();
    void *frames[MOST_FRAMES];
    if (signal_number == SIGSEGV)
        explain_address((uintptr_t)info->si_addr);
    for (int i = 2, count = backtrace(frames, MOST_FRAMES); i < count; i++) {
        Dl_info found;
        if (dladdr(frames[i], &found) && found.dli_fbase == running_library.dli_fbase &&
            activity->frame_count < COUNT_OF(activity->frames))
            activity->frames[activity->frame_count++] =
                (uintptr_t)frames[i] - (uintptr_t)found.dli_fbase - (i > 2);
    }
    raise(signal_number);
}

static void on_exit_in_library(void) {
    if (errno == ENOMEM || errno == EAGAIN)
        mishap_note("a kernel cannot start: %s", strerror(errno));
}

void fault_watch_exits(void) {
    static bool is_watching;
    if (!is_watching && activity_of_this_process())
        is_watching = atexit(on_exit_in_library) == 0;
}

/* The first backtrace loads a library, which a handler must not do. */
static void prepare_for_signals(void) {
    static char stack[HANDLER_STACK_BYTES];
    static bool is_prepared;
    void *frame;
    if (is_prepared)
        return;
    backtrace(&frame, 1);
    sigaltstack(&(stack_t){stack, 0, sizeof stack}, NULL);
    is_prepared = true;
}

void fault_watch(const Execution *x, void (*kernel)(const Word *)) {
    Activity *activity = activity_of_this_process();
    if (!activity || !dladdr(*(void **)&kernel, &running_library)) {
        kernel(x->arguments);
        return;
    }
    prepare_for_signals();
    snprintf(activity->library, sizeof activity->library, "%s", running_library.dli_fname);
    struct sigaction before[COUNT_OF(fatal_signals)],
        own = {.sa_sigaction = on_fatal_signal, .sa_flags = SA_SIGINFO | SA_RESETHAND | SA_ONSTACK};
    for (int i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &own, &before[i]);
    errno = 0;
    kernel(x->arguments);
    for (int i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &before[i], NULL);
}

static const char *line_of(Arena *arena, const char *text, long number) {
    text = str_from_line(text, number);
    text = text ? text + strspn(text, " \t") : "";
    return arena_strndup(arena, text, strcspn(text, "\n"));
}

/* A line for each frame, from the innermost: "PATH:LINE", and perhaps a remark. */
static char *look_up_frames(Arena *arena, const Activity *activity) {
    char *argv[COUNT_OF(activity->frames) + 5] = {"addr2line", "-i", "-e",
                                                  (char *)activity->library};
    for (int i = 0; i < activity->frame_count; i++)
        argv[4 + i] = arena_printf(arena, "%zx", (size_t)activity->frames[i]);
    Text places = {0};
    int status = 0;
    program_run(argv, LOOKUP_SECONDS, &places, &status, &(Diag){0});
    return text_move_to(&places, arena);
}

static long line_of_function(const char *source, const char *name, Arena *arena) {
    const char *start = strstr(source, arena_printf(arena, " %s(", name));
    long number = 1;
    for (const char *c = source; start && c < start; c++)
        number += *c == '\n';
    return number;
}

/* The innermost line of a kernel, as against one of the helpers above it. The function may be that
 * of an equal kernel, so the text and the node come from the same line of this one's own. */
static void locate_in(const Activity *activity, const Plan *plan, const Step *step,
                      const Graph *graph, Crash *crash) {
    ScopedArena arena = {0};
    long first = line_of_function(plan->units.items[step->unit].source, step->function, &arena);
    for (char *rest = look_up_frames(&arena, activity); rest && !crash->line;) {
        const char *place = strsep(&rest, "\n"), *colon = strrchr(place, ':');
        long number = colon ? strtol(colon + 1, NULL, 10) : 0;
        if (number < first)
            continue;
        const char *code =
            line_of(&arena, plan->source,
                    number - first + line_of_function(plan->source, step->kernel, &arena));
        const char *remark = strstr(code, "// ");
        const Value *value = remark ? graph_find(graph, remark + strlen("// ")) : NULL;
        snprintf(crash->file, sizeof crash->file, "%.*s", (int)(colon - place), place);
        snprintf(crash->code, sizeof crash->code, "%s", code);
        crash->line = (int)number;
        crash->node = value ? value->node->id : crash->node;
    }
}

void fault_locate(const Activity *activity, const Plan *plan, const Graph *graph, Crash *crash) {
    bool has_frames =
        activity->frame_count > 0 && activity->frame_count <= COUNT_OF(activity->frames);
    VEC_EACH(step, plan->steps)
        if (has_frames && !crash->line && !step->is_opaque &&
            str_equal(step->kernel, crash->kernel))
            locate_in(activity, plan, step, graph, crash);
}
