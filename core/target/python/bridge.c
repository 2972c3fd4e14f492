#include "target/python/bridge.h"

#include "base/inputs.h"
#include "base/map.h"
#include "target/python/crash_log.h"
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PATIENT_SECONDS = 900, TIMED_STEPS = 3 };

/* Nothing in the user's folder may shadow a module, so that leaves the path before any import. */
static const char first_line[] =
    "import sys; sys.path[:] = filter(None, sys.path); exec(sys.argv.pop())";
static const char bootstrap_text[] = {
#include "scripts/python/bootstrap.py.inc"
    0};

static const char dtypes_text[] = {
#include "core/tensor/dtypes.def.inc"
    0};

static const struct {
    const char *name, *text;
} modules[] = {
#include "python_modules.inc"
};

typedef struct Bridge {
    Arena arena;
    const char *suggested_python; /* or NULL */
    Child child;
    int log;             /* takes what Python and the user's script print */
    const char *scratch; /* for files that a killed Python would leave; or NULL */
    VEC(const char *) python_files;
    const char *setup;        /* or NULL */
    const char *loaded_setup; /* the text of one that is among the `python_files`; or NULL */
    bool has_run_setup;
    bool has_custom_ops;
    Map undetermined;
    Text loaded;      /* a line for each adapter that the process has imported */
    bool has_pytorch; /* and so has run the `python_files` */
} Bridge;

static int open_log(void) {
    int log = getenv("TGDB_VERBOSE") ? -1 : memfd_create("tgdb-python-log", MFD_CLOEXEC);
    fcntl(log, F_SETFL, O_APPEND);
    return log;
}

static Bridge *bridge_of(Host *host) {
    if (!host->bridge) {
        host->bridge = mem_alloc(sizeof *host->bridge);
        host->bridge->log = open_log();
    }
    return host->bridge;
}

static const char *python_of(const Bridge *bridge) {
    const char *chosen = getenv("TGDB_PYTHON");
    return chosen && *chosen          ? chosen
           : bridge->suggested_python ? bridge->suggested_python
                                      : "python3";
}

const char *bridge_python(Host *host) {
    return python_of(bridge_of(host));
}

void bridge_suggest_python(Host *host, const char *path) {
    Bridge *bridge = bridge_of(host);
    bridge->suggested_python = arena_strdup(&bridge->arena, path);
}

double bridge_timeout(const Host *host) {
    return host->has_own_timeout ? host->timeout : PATIENT_SECONDS;
}

const char *bridge_module_at(int index, Arena *arena, const char **path) {
    *path = "tgdb/dtypes.def";
    if (index >= COUNT_OF(modules))
        return index == COUNT_OF(modules) ? dtypes_text : NULL;
    char *stem = arena_printf(arena, "%s.", modules[index].name);
    bool is_package = false;
    for (int i = 0; i < COUNT_OF(modules); i++)
        is_package |= str_starts_with(modules[i].name, stem);
    stem[strlen(stem) - 1] = '\0';
    for (char *dot; (dot = strchr(stem, '.'));)
        *dot = '/';
    *path = arena_printf(arena, "%s%s.py", stem, is_package ? "/__init__" : "");
    return modules[index].text;
}

static void become_python(Wire *parent, void *context) {
    const Bridge *bridge = context;
    const char *python = python_of(bridge);
    char socket[16], message[512];
    snprintf(socket, sizeof socket, "%d", fcntl(parent->fd, F_DUPFD, 3));
    crash_log_prepare();
    if (bridge->scratch)
        setenv("TGDB_SCRATCH", bridge->scratch, 1);
    dup2(bridge->log, STDOUT_FILENO);
    dup2(bridge->log, STDERR_FILENO);
    execlp(python, python, "-u", "-c", first_line, socket, bootstrap_text, (char *)NULL);
    snprintf(message, sizeof message,
             "this needs Python, but %s cannot be run (%s); install Python 3, or name "
             "an interpreter in TGDB_PYTHON",
             python, strerror(errno));
    Arena unused = {0};
    wire_get_string(parent, &unused);
    wire_get_int(parent);
    message_send(parent, json_pack("{s:s, s:s}", "failure", "unavailable", "message", message),
                 NULL, 0);
}

static void note_death(Bridge *bridge, ChildState state, double timeout, Reply *reply, Diag *d) {
    if (state == CHILD_HUNG)
        child_ask_whereabouts(&bridge->child);
    ChildEnd end = child_stop(&bridge->child, state);
    if (!child_is_to_blame(&end, "Python", d))
        return;
    Crash *crash = &reply->crash;
    *crash = (Crash){CRASHED, -1};
    snprintf(crash->cause, sizeof crash->cause, "%s", end.cause);
    Text detail = {0};
    if (state == CHILD_HUNG)
        text_printf(&detail, "it ran for more than %g s; --timeout allows longer\n", timeout);
    crash_log_quote(bridge->log, &detail);
    snprintf(crash->detail, sizeof crash->detail, "%s", text_str(&detail));
    text_free(&detail);
}

static bool exchange(Host *host, json_t *request, Tensor *const *tensors, int count, double timeout,
                     Reply *reply, Diag *d) {
    Bridge *bridge = host->bridge;
    *reply = (Reply){0};
    (void)!ftruncate(bridge->log, 0);
    message_send(&bridge->child.wire, request, tensors, count);
    json_decref(request);
    ChildState state = child_wait(&bridge->child, timeout);
    if (state == CHILD_ANSWERED)
        message_receive(&bridge->child.wire, reply, d);
    if (state != CHILD_ANSWERED || bridge->child.wire.broken) {
        reply_free(reply);
        note_death(bridge, state == CHILD_ANSWERED ? CHILD_DIED : state, timeout, reply, d);
        return interrupt_check(d) && !d->failure;
    }
    size_t place;
    json_t *note, *path;
    json_array_foreach(json_object_get(reply->header, "notes"), place, note)
        host_note(host, "%s", json_string_value(note));
    json_array_foreach(json_object_get(reply->header, "read"), place, path)
        inputs_add(json_string_value(path));
    const char *failure = reply_text(reply, "failure");
    if (str_equal(failure, "mishap"))
        mishap_note("%s", reply_text(reply, "message"));
    Failure kind = str_equal(failure, "input")         ? FAIL_INPUT
                   : str_equal(failure, "unavailable") ? FAIL_UNAVAILABLE
                                                       : FAIL_INTERNAL;
    return !failure || diag_fail_as(d, kind, "%s", reply_text(reply, "message"));
}

static bool has_survived(const Reply *reply, Failure kind, const char *doing, Diag *d) {
    return reply->header || diag_fail_as(d, kind, "Python ended with %s while %s\n%s",
                                         reply->crash.cause, doing, reply->crash.detail);
}

static bool set_up(Host *host, json_t *request, Failure kind, const char *doing, Diag *d) {
    Reply reply;
    bool ok = exchange(host, request, NULL, 0, PATIENT_SECONDS, &reply, d) &&
              has_survived(&reply, kind, doing, d);
    reply_free(&reply);
    return ok;
}

static bool run_python_file(Host *host, const char *path, Diag *d) {
    return set_up(host,
                  json_pack("{s:s, s:o}", "job", "load_python", "path", json_string_nocheck(path)),
                  FAIL_INPUT, "running --load-python", d);
}

static bool run_setup_if_needed(Host *host, Diag *d) {
    Bridge *bridge = host->bridge;
    if (!bridge->setup || bridge->has_run_setup || !bridge->has_pytorch)
        return true;
    bridge->has_run_setup = true;
    Diag own = {0};
    bool ok = set_up(
        host,
        json_pack("{s:s, s:o, s:s}", "job", "load_python", "path",
                  json_string_nocheck(arena_printf(&bridge->arena, "%s/setup.py", bridge->scratch)),
                  "text", bridge->setup),
        FAIL_UNAVAILABLE, "running the program's additions to the compiler", &own);
    if (ok || !interrupt_check(d))
        return ok;
    host_note(host, "what the program adds to the compiler cannot be replayed: %s", own.message);
    bridge_use_setup(host, NULL);
    return diag_fail_as(d, FAIL_UNAVAILABLE, "%s", own.message);
}

static bool start_if_needed(Host *host, Diag *d) {
    Bridge *bridge = bridge_of(host);
    if (child_is_alive(&bridge->child))
        return true;
    child_stop(&bridge->child, CHILD_DIED);
    if (!bridge->scratch)
        bridge->scratch = file_make_scratch(&bridge->arena, &(Diag){0});
    if (!child_start(&bridge->child, become_python, bridge, d))
        return false;
    json_t *sources = json_pack("{s:s}", "dtypes.def", dtypes_text);
    for (int i = 0; i < COUNT_OF(modules); i++)
        json_object_set_new(sources, modules[i].name, json_string(modules[i].text));
    text_truncate(&bridge->loaded, 0);
    bridge->has_pytorch = bridge->has_run_setup = false;
    bool ok = set_up(host, sources, FAIL_UNAVAILABLE, "starting (TGDB_PYTHON names another)", d);
    if (!ok)
        bridge_restart(host);
    return ok;
}

void bridge_warm_up(Host *host) {
    if (bridge_pid(host) || !start_if_needed(host, &(Diag){0}))
        return;
    json_t *request = json_pack("{s:s}", "job", "warm_up");
    message_send(&host->bridge->child.wire, request, NULL, 0);
    json_decref(request);
}

/* A NULL adapter is that of PyTorch's files. An import takes its time, so no job's timeout covers
 * it. */
static bool load_if_needed(Host *host, const char *adapter, Diag *d) {
    if (!start_if_needed(host, d))
        return false;
    Bridge *bridge = host->bridge;
    Arena arena = {0};
    const char *name = adapter ? adapter : "PyTorch", *line = arena_printf(&arena, "\n%s\n", name);
    bool ok = strstr(text_str(&bridge->loaded), line) != NULL;
    if (!ok) {
        Reply reply;
        json_t *request =
            json_pack("{s:s, s:o*}", "job", "load", "adapter", json_string_nocheck(adapter));
        const char *doing =
            arena_printf(&arena, "loading %s (TGDB_PYTHON names another Python)", name);
        ok = exchange(host, request, NULL, 0, PATIENT_SECONDS, &reply, d) &&
             has_survived(&reply, FAIL_UNAVAILABLE, doing, d);
        if (!bridge->has_pytorch && str_equal(reply_text(&reply, "form"), "pytorch")) {
            VEC_EACH(path, bridge->python_files)
                ok = ok && run_python_file(host, *path, d);
            bridge->has_pytorch = ok;
        }
        text_puts(&bridge->loaded, ok ? line : "");
        reply_free(&reply);
    }
    arena_release(&arena);
    return ok && run_setup_if_needed(host, d);
}

bool bridge_call(Host *host, json_t *request, Tensor *const *tensors, int count, Reply *reply,
                 Diag *d) {
    /* A target may time its own steps, to say which one hangs. */
    double timeout = TIMED_STEPS * json_number_value(json_object_get(request, "timeout"));
    timeout = timeout > 0 ? timeout : bridge_timeout(host);
    *reply = (Reply){0};
    if (load_if_needed(host, json_string_value(json_object_get(request, "adapter")), d))
        return exchange(host, request, tensors, count, timeout, reply, d);
    json_decref(request);
    return false;
}

bool bridge_ask(Host *host, json_t *request, const char *doing, Reply *reply, Diag *d) {
    return bridge_call(host, request, NULL, 0, reply, d) &&
           has_survived(reply, FAIL_INPUT, doing, d);
}

bool bridge_load_python(Host *host, const char *path, Diag *d) {
    if (!str_ends_with(path, ".py"))
        return diag_fail(d, "--load-python runs only files named .py, not %s", path);
    inputs_add(path);
    if (!load_if_needed(host, NULL, d) || !run_python_file(host, path, d))
        return false;
    VEC_PUSH(&host->bridge->arena, host->bridge->python_files,
             arena_strdup(&host->bridge->arena, path));
    Text text = {0};
    if (file_read(path, &text, &(Diag){0}) &&
        str_starts_with(text_str(&text), "def set_up_compiler():"))
        host->bridge->loaded_setup = arena_strdup(&host->bridge->arena, text.chars);
    text_free(&text);
    bridge_trust_custom_ops(host);
    return true;
}

void bridge_use_setup(Host *host, const char *text) {
    if (str_equal(text, host->bridge ? host->bridge->setup : NULL))
        return;
    Bridge *bridge = bridge_of(host);
    if (bridge->has_run_setup) /* what it has done cannot be undone */
        bridge_restart(host);
    bridge->setup = arena_strdup(&bridge->arena, text);
}

const char *bridge_setup(const Host *host) {
    const Bridge *bridge = host->bridge;
    return !bridge ? NULL : bridge->setup ? bridge->setup : bridge->loaded_setup;
}

void bridge_trust_custom_ops(Host *host) {
    bridge_of(host)->has_custom_ops = true;
}

bool bridge_has_custom_ops(const Host *host) {
    return host->bridge && host->bridge->has_custom_ops;
}

void bridge_note_undetermined(Host *host, const Op *op) {
    map_put(&host->bridge->undetermined, &host->bridge->arena, op->name, host);
}

bool bridge_is_undetermined(const Host *host, const Op *op) {
    return host->bridge && map_get(&host->bridge->undetermined, op->name);
}

pid_t bridge_pid(const Host *host) {
    return host->bridge && child_is_alive(&host->bridge->child) ? host->bridge->child.pid : 0;
}

void bridge_restart(Host *host) {
    if (host->bridge)
        child_stop(&host->bridge->child, CHILD_ANSWERED);
}

void bridge_disown(Host *host) {
    if (host->bridge) {
        host->bridge->child.pid = 0;
        host->bridge->scratch = NULL;
        host->bridge->log = open_log();
    }
}

void bridge_close(Host *host) {
    if (!host->bridge)
        return;
    bridge_restart(host);
    if (host->bridge->scratch)
        file_remove_tree(host->bridge->scratch);
    close(host->bridge->log);
    text_free(&host->bridge->loaded);
    arena_release(&host->bridge->arena);
    free(host->bridge);
    host->bridge = NULL;
}
