#include "target/python/observer.h"

#include "base/json.h"
#include "target/python/bridge.h"
#include "target/python/crash_log.h"
#include "target/python/lent.h"
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { POLL_MILLISECONDS = 50, LEAVING_SECONDS = 5 };

static const char sitecustomize[] = "import os, tgdb.live.startup\n"
                                    "tgdb.live.startup.start(os.path.dirname(__file__))\n";
static const char script_line[] = "import sys; sys.path[:] = filter(None, sys.path); "
                                  "import tgdb.live.script; tgdb.live.script.main()";

typedef struct Process {
    Wire wire;
    pid_t pid;
    Lender *lender;
} Process;

struct Observer {
    Arena arena;
    Host *host;
    const char *folder;
    int listener;
    pid_t pid;    /* of the command; 0 once it has ended */
    pid_t client; /* that has started tgdb, until it connects; else 0 */
    int status;
    const char *ending;
    VEC(Process *) processes;
    Process *sender; /* that waits for an answer, or NULL */
    time_t last_search;
    bool has_unseen, spares_hangs;
};

static bool write_file_in(Arena *arena, const char *folder, const char *name, const char *text,
                          Diag *d) {
    const char *path = arena_printf(arena, "%s/%s", folder, name);
    if (!file_make_folders(path_folder(arena, path), d))
        return false;
    FILE *file = fopen(path, "w");
    bool is_written = file && fputs(text, file) >= 0;
    return (file && fclose(file) == 0 && is_written) || file_fail(d, "write", path);
}

bool observer_write_package(const char *folder, Diag *d) {
    Arena arena = {0};
    const char *path, *text;
    bool ok = true;
    for (int i = 0; ok && (text = bridge_module_at(i, &arena, &path)); i++)
        ok = write_file_in(&arena, folder, path, text, d);
    arena_release(&arena);
    return ok;
}

static bool write_package(Observer *o, const CommandLine *line, Diag *d) {
    const char *folder = arena_printf(&o->arena, "%s/python", o->folder);
    char *settings = json_dumps(line->settings, 0);
    bool ok = write_file_in(&o->arena, o->folder, "settings.json", settings ? settings : "{}", d) &&
              write_file_in(&o->arena, folder, "sitecustomize.py", sitecustomize, d);
    free(settings);
    const char *library = arena_printf(&o->arena, "%s/summary.so", o->folder);
    return ok && observer_write_package(folder, d) &&
           (!line->library || file_write(library, line->library, line->library_size, d));
}

/* A socket's own path may have only 107 bytes, so it is reached through its folder. */
static bool listen_in_folder(Observer *o, Diag *d) {
    struct sockaddr_un address = {AF_UNIX};
    int folder = open(o->folder, O_PATH | O_CLOEXEC);
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/socket", folder);
    o->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool ok = (bind(o->listener, (struct sockaddr *)&address, sizeof address) == 0 &&
               listen(o->listener, SOMAXCONN) == 0) ||
              file_fail(d, "listen in", o->folder);
    close(folder);
    return ok;
}

static char **command_of(Observer *o, const CommandLine *line) {
    const char **words = ARENA_NEW(&o->arena, const char *, line->word_count + 4), **next = words;
    if (line->is_script) {
        *next++ = bridge_python(o->host);
        *next++ = "-c";
        *next++ = script_line;
    }
    memcpy(next, line->words, (size_t)line->word_count * sizeof *words);
    return (char **)words;
}

/* A script's own output stays out of tgdb's. A command has the terminal, as it would under gdb. */
static void become_program(Observer *o, const CommandLine *line, char **command, int errors) {
    const char *path = getenv("PYTHONPATH");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    if (line->ignores_interrupts)
        signal(SIGINT, SIG_IGN);
    setenv("TGDB_OBSERVER", o->folder, 1);
    setenv("PYTHONPATH",
           arena_printf(&o->arena, "%s/python%s%s", o->folder, path && *path ? ":" : "",
                        path ? path : ""),
           1);
    if (line->is_script || line->is_tgdbs_own)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    for (int fd = 0; line->is_muted && fd <= STDERR_FILENO; fd++)
        dup2(open("/dev/null", O_RDWR | O_CLOEXEC), fd);
    execvp(command[0], command);
    (void)!write(errors, &errno, sizeof errno);
    _exit(127);
}

static bool start_program(Observer *o, const CommandLine *line, Diag *d) {
    char **command = command_of(o, line);
    int errors[2], error = 0;
    if (pipe2(errors, O_CLOEXEC) != 0)
        return process_fail_to_start(errno, d);
    fflush(NULL);
    o->pid = fork();
    if (o->pid == 0)
        become_program(o, line, command, errors[1]);
    if (o->pid < 0)
        process_fail_to_start(errno, d);
    close(errors[1]);
    if (read(errors[0], &error, sizeof error) > 0)
        diag_fail_as(d, line->is_script ? FAIL_UNAVAILABLE : FAIL_INPUT, "%s cannot be run (%s)%s",
                     command[0], strerror(error),
                     line->is_script ? "; install Python 3, or name an interpreter in TGDB_PYTHON"
                                     : "");
    close(errors[0]);
    return !d->failure;
}

Observer *observer_start(Host *host, const CommandLine *line, Diag *d) {
    Observer *o = mem_alloc(sizeof *o);
    *o = (Observer){.host = host, .listener = -1};
    o->folder = file_make_scratch(&o->arena, d);
    o->client = line->word_count ? 0 : getppid();
    o->spares_hangs = o->client != 0;
    if (o->folder && write_package(o, line, d) && listen_in_folder(o, d) &&
        (o->client || start_program(o, line, d)))
        return o;
    observer_close(o);
    return NULL;
}

const char *observer_folder(const Observer *o) {
    return o->folder;
}

static void accept_process(Observer *o) {
    struct ucred peer;
    int fd = accept4(o->listener, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0)
        return;
    Process *process = mem_alloc(sizeof *process);
    process->wire.fd = fd;
    process->pid = peer.pid;
    process->lender = lender_new(&process->wire);
    VEC_PUSH(&o->arena, o->processes, process);
    o->client = 0;
}

static void forget_process(Observer *o, Process **place) {
    lender_free((*place)->lender);
    close((*place)->wire.fd);
    free(*place);
    *place = o->processes.items[--o->processes.count];
}

static void reap(Observer *o, int flags) {
    if (o->pid <= 0 || waitpid(o->pid, &o->status, flags) != o->pid)
        return;
    o->pid = 0;
    if (WIFSIGNALED(o->status))
        o->ending = signal_name(WTERMSIG(o->status));
    else if (WEXITSTATUS(o->status))
        o->ending = arena_printf(&o->arena, "exit status %d", WEXITSTATUS(o->status));
}

/* What a compiler was doing in the process, and for how many seconds; NULL if none was at work. */
static json_t *read_activity(const Observer *o, const Process *process, double *seconds) {
    Arena arena = {0};
    const char *path = arena_printf(&arena, "%s/%d/activity", o->folder, process->pid);
    struct stat file;
    json_t *activity =
        stat(path, &file) == 0 ? json_load_file(path, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    *seconds = activity ? difftime(time(NULL), file.st_mtime) : 0;
    arena_release(&arena);
    return activity;
}

/* Takes over `activity`. */
static json_t *as_crash(Observer *o, const Process *process, json_t *activity, const char *cause) {
    Text detail = {0};
    int log =
        open(arena_printf(&o->arena, "%s/%d/log", o->folder, process->pid), O_RDONLY | O_CLOEXEC);
    if (log >= 0) {
        crash_log_quote(log, &detail);
        close(log);
    }
    const char *kernel = json_text_at(activity, "kernel");
    json_object_update_new(activity, json_pack("{s:s, s:b, s:{s:s, s:o, s:s, s:s}}", "event",
                                               "crash", "has_died", true, "crash", "cause", cause,
                                               "detail", json_text(text_str(&detail)), "stage",
                                               kernel ? kernel : "", "node", ""));
    text_free(&detail);
    return activity;
}

/* Only the command's own status is known. Whoever ends a process from outside is not its compiler.
 */
static json_t *explain_end(Observer *o, const Process *process) {
    json_t *activity = read_activity(o, process, &(double){0});
    bool is_command = process->pid == o->pid;
    if (activity && is_command)
        reap(o, 0);
    bool is_killed =
        is_command && str_is_listed(" SIGKILL SIGTERM SIGINT SIGHUP ", o->ending ? o->ending : "");
    if (activity && !is_killed)
        return as_crash(o, process, activity,
                        is_command && o->ending ? o->ending : OBSERVER_UNKNOWN_DEATH);
    json_decref(activity);
    return NULL;
}

static json_t *explain_hang(Observer *o, const Process *process) {
    double seconds;
    json_t *activity = read_activity(o, process, &seconds);
    if (!o->spares_hangs && seconds > bridge_timeout(o->host) && !process_is_traced(process->pid)) {
        kill(process->pid, SIGKILL);
        return as_crash(o, process, activity, "timeout");
    }
    json_decref(activity);
    return NULL;
}

static bool hear(Observer *o, Process **place, Reply *message, Diag *d) {
    struct pollfd ready = {(*place)->wire.fd, POLLIN};
    bool has_input = poll(&ready, 1, 0) > 0;
    if (has_input && message_receive(&(*place)->wire, message, d) &&
        reply_borrow_tensors(message, (*place)->lender, d)) {
        o->sender = *place;
        return true;
    }
    reply_free(message);
    message->header = has_input ? explain_end(o, *place) : explain_hang(o, *place);
    if (has_input || message->header)
        forget_process(o, place);
    if (message->header)
        reply_map_tensors(message);
    return message->header != NULL;
}

static void await_input(Observer *o) {
    struct pollfd *all = mem_alloc((size_t)(o->processes.count + 1) * sizeof *all);
    all[0] = (struct pollfd){o->listener, POLLIN};
    for (int i = 0; i < o->processes.count; i++)
        all[i + 1] = (struct pollfd){o->processes.items[i]->wire.fd, POLLIN};
    if (poll(all, (nfds_t)o->processes.count + 1, POLL_MILLISECONDS) > 0 && all[0].revents)
        accept_process(o);
    free(all);
}

typedef VEC(pid_t) Pids;

static Pids children_of(Arena *arena, pid_t pid) {
    Pids children = {0};
    glob_t lists = {0};
    glob(arena_printf(arena, "/proc/%d/task/*/children", pid), 0, NULL, &lists);
    for (size_t i = 0; i < lists.gl_pathc; i++) {
        Text list = {0};
        file_read(lists.gl_pathv[i], &list, &(Diag){0});
        char *next = list.chars;
        for (long child; next && (child = strtol(next, &next, 10)) > 0;)
            VEC_PUSH(arena, children, (pid_t)child);
        text_free(&list);
    }
    globfree(&lists);
    return children;
}

/* A linker may map a library too, but only to read it. */
static bool runs_library(const char *maps, const char *name) {
    for (const char *found = strstr(maps, name); found; found = strstr(found + 1, name)) {
        const char *line = found;
        while (line > maps && line[-1] != '\n')
            line--;
        if (str_starts_with(line + strcspn(line, " "), " r-x"))
            return true;
    }
    return false;
}

/* Every Python that tgdb has entered maps the settings into its memory, as a mark. */
static bool has_unseen_framework(const Observer *o, Arena *arena, pid_t pid) {
    Text maps = {0};
    const char *mark = arena_printf(arena, "%s/settings.json", strrchr(o->folder, '/'));
    bool is_found = file_read(arena_printf(arena, "/proc/%d/maps", pid), &maps, &(Diag){0}) &&
                    (runs_library(text_str(&maps), "/libtorch_python.so") ||
                     runs_library(text_str(&maps), "/jaxlib/")) &&
                    strstr(text_str(&maps), "[stack]") && /* or it ended while this was read */
                    !strstr(text_str(&maps), mark);
    text_free(&maps);
    Pids children = children_of(arena, pid);
    VEC_EACH(child, children)
        is_found = is_found || has_unseen_framework(o, arena, *child);
    return is_found;
}

/* Once a second is enough, since it takes longer to import PyTorch and compile anything. */
static json_t *explain_unseen(Observer *o) {
    if (o->has_unseen || o->pid <= 0 || o->last_search == time(NULL))
        return NULL;
    Arena arena = {0};
    o->last_search = time(NULL);
    o->has_unseen = has_unseen_framework(o, &arena, o->pid);
    arena_release(&arena);
    return o->has_unseen
               ? json_pack("{s:s, s:s, s:s}", "event", "unchecked", "what",
                           "a process that uses PyTorch", "why",
                           "it was started with -I, -E or -S, or without tgdb's PYTHONPATH and "
                           "TGDB_OBSERVER. Add to PYTHONPATH, rather than replace it")
               : NULL;
}

/* A process that outlives the command is still heard. */
bool observer_next(Observer *o, Reply *message, Diag *d) {
    o->sender = NULL;
    while (interrupt_check(d) && !d->failure &&
           (o->pid > 0 || o->processes.count > 0 || (o->client && o->client == getppid()))) {
        await_input(o);
        if ((message->header = explain_unseen(o)))
            return true;
        bool has_command = false;
        for (int i = o->processes.count - 1; i >= 0; i--) {
            Process **place = &o->processes.items[i];
            has_command |= (*place)->pid == o->pid;
            if (hear(o, place, message, d))
                return interrupt_check(d);
        }
        if (!has_command)
            reap(o, WNOHANG);
    }
    return false;
}

json_t *observer_ask(Observer *o, const char *verb, Diag *d) {
    if (!o->sender) {
        diag_fail_as(d, FAIL_UNAVAILABLE, "the process has died");
        return NULL;
    }
    char *text = lender_ask_for_text(o->sender->lender, verb, d);
    json_t *reply = text ? json_loads(text, JSON_ALLOW_NUL, NULL) : NULL;
    if (text && !reply)
        diag_fail_as(d, FAIL_INTERNAL, "the reply to '%s' is malformed", verb);
    free(text);
    return reply;
}

void observer_answer(Observer *o, bool stops, json_t *more) {
    if (!o->sender)
        return;
    lender_end_loans(o->sender->lender);
    json_t *answer = json_pack("{s:b}", "stops", stops);
    if (more)
        json_object_update(answer, more);
    message_send(&o->sender->wire, answer, NULL, 0);
    json_decref(answer);
    if (stops) /* it first writes out what the program's files still hold */
        poll(&(struct pollfd){o->sender->wire.fd, POLLIN}, 1, LEAVING_SECONDS * 1000);
    o->sender = NULL;
}

const char *observer_ending(const Observer *o) {
    return o->ending;
}

/* It is stopped first, so that it can neither start others nor act on their deaths. */
static void kill_tree(Arena *arena, pid_t pid) {
    kill(pid, SIGSTOP);
    Pids children = children_of(arena, pid);
    VEC_EACH(child, children)
        kill_tree(arena, *child);
    kill(pid, SIGKILL);
}

void observer_close(Observer *o) {
    if (!o)
        return;
    if (o->pid > 0)
        kill_tree(&o->arena, o->pid);
    reap(o, 0);
    while (o->processes.count) /* each ends by itself at its next message */
        forget_process(o, o->processes.items);
    close(o->listener);
    if (o->folder)
        file_remove_tree(o->folder);
    arena_release(&o->arena);
    free(o);
}
