#include "base/child.h"

#include "base/file.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLL_MILLISECONDS = 50, PATIENT_SECONDS = 1800 };
static const double dying_seconds = 2;

static Activity *own_activity;

int process_core_count(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void activity_explain(const char *cause, const char *subject) {
    size_t length = 0;
    for (int part = 0; own_activity && part < 2; part++)
        for (const char *c = part ? subject : cause;
             *c && length + 1 < sizeof own_activity->last_words; c++)
            own_activity->last_words[length++] = *c;
}

Activity *activity_of_this_process(void) {
    return own_activity;
}

static void copy_text(char *to, size_t size, const char *text) {
    size_t length = strnlen(text, size - 1);
    memcpy(to, text, length);
    to[length] = '\0';
}

void activity_set_rewrite(int number, const char *rule, int64_t step) {
    if (!own_activity)
        return;
    own_activity->step = step;
    own_activity->rewrite = number;
    copy_text(own_activity->rule, sizeof own_activity->rule, rule);
}

void activity_set(int64_t step, bool is_patient, const char *label) {
    if (!own_activity)
        return;
    own_activity->step = step;
    own_activity->is_patient = is_patient;
    own_activity->rewrite = 0;
    copy_text(own_activity->label, sizeof own_activity->label, label);
    own_activity->ticks++;
}

/* Standard output belongs to the parent's results, and standard input to its prompt. */
static void detach_from_parent(pid_t parent) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (getppid() != parent)
        _exit(1);
    static const int restored[] = {SIGINT, SIGTERM, SIGSEGV, SIGBUS,
                                   SIGFPE, SIGILL,  SIGABRT, SIGALRM};
    for (int i = 0; i < COUNT_OF(restored); i++)
        signal(restored[i], SIG_DFL);
    signal(SIGTTOU, SIG_IGN);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    int nothing = open("/dev/null", O_RDONLY);
    if (nothing > STDIN_FILENO) {
        dup2(nothing, STDIN_FILENO);
        close(nothing);
    }
}

static bool fail_to_start(Diag *d) {
    return diag_fail_as(d, FAIL_INTERNAL, "cannot start a process: %s", strerror(errno));
}

bool child_start(Child *child, ChildMain *main, void *context, Diag *d) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_to_start(d);
    Activity *activity =
        mmap(NULL, sizeof *activity, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    fflush(NULL);
    pid_t parent = getpid(), pid = activity == MAP_FAILED ? -1 : fork();
    if (pid < 0) {
        fail_to_start(d);
        if (activity != MAP_FAILED)
            munmap(activity, sizeof *activity);
        close(ends[0]);
        close(ends[1]);
        return false;
    }
    close(ends[pid == 0 ? 0 : 1]);
    *child = (Child){.pid = pid, .wire.fd = ends[pid == 0 ? 1 : 0], .activity = activity};
    if (pid > 0) {
        setpgid(pid, pid);
        return true;
    }
    detach_from_parent(parent);
    own_activity = activity;
    activity_set(-1, false, "");
    main(&child->wire, context);
    fflush(stdout);
    wire_flush(&child->wire);
    _exit(0);
}

bool child_is_alive(const Child *child) {
    siginfo_t info = {0};
    return child->pid > 0 &&
           waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           info.si_pid == 0;
}

static bool is_readable(int fd, int milliseconds) {
    struct pollfd watched = {.fd = fd, .events = POLLIN};
    return poll(&watched, 1, milliseconds) > 0;
}

ChildState child_wait(Child *child, double timeout_seconds) {
    int64_t ticks = -1;
    Stopwatch watch = stopwatch_start();
    while (!interrupt_pending()) {
        char first;
        if (child->wire.broken)
            return CHILD_DIED;
        if (wire_has_input(&child->wire))
            return CHILD_ANSWERED;
        if (is_readable(child->wire.fd, POLL_MILLISECONDS))
            return recv(child->wire.fd, &first, 1, MSG_PEEK) == 1 ? CHILD_ANSWERED : CHILD_DIED;
        if (!child_is_alive(child) && !is_readable(child->wire.fd, 0))
            return CHILD_DIED;
        if (ticks != child->activity->ticks) {
            ticks = child->activity->ticks;
            watch = stopwatch_start();
        }
        double allowed = timeout_seconds + (child->activity->is_patient ? PATIENT_SECONDS : 0);
        if (stopwatch_read(&watch, child->pid) > allowed)
            return CHILD_HUNG;
    }
    return CHILD_INTERRUPTED;
}

static void describe_status(int status, char *cause, size_t size) {
    const char *name = WIFSIGNALED(status) ? sigabbrev_np(WTERMSIG(status)) : NULL;
    if (name)
        snprintf(cause, size, "SIG%s", name);
    else if (WIFSIGNALED(status))
        snprintf(cause, size, "signal %d", WTERMSIG(status));
    else
        snprintf(cause, size, "exit status %d", WEXITSTATUS(status));
}

static int kill_and_reap(pid_t pid) {
    int status = 0;
    kill(-pid, SIGKILL);
    kill(pid, SIGKILL);
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

static void await_end(const Child *child, double seconds) {
    for (double deadline = clock_seconds() + seconds;
         child_is_alive(child) && clock_seconds() < deadline;)
        usleep(500);
}

void child_ask_whereabouts(const Child *child) {
    const double moment = 0.2;
    kill(child->pid, SIGALRM);
    await_end(child, moment);
}

void child_hang_up(Child *child, double seconds) {
    if (child->pid > 0)
        shutdown(child->wire.fd, SHUT_RDWR);
    await_end(child, seconds);
    child_stop(child, CHILD_ANSWERED);
}

static void on_interrupt(int signal_number) {
    (void)signal_number;
    interrupt_request();
}

void child_act_as_main(void) {
    own_activity = NULL;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt}, NULL);
}

ChildEnd child_stop(Child *child, ChildState why) {
    ChildEnd end = {.state = interrupt_pending() ? CHILD_INTERRUPTED : why};
    if (child->pid <= 0)
        return end;
    /* A dying process closes its socket first; killing it now would hide its own status. */
    await_end(child, end.state == CHILD_DIED ? dying_seconds : 0);
    describe_status(kill_and_reap(child->pid), end.cause, sizeof end.cause);
    if (why == CHILD_HUNG)
        snprintf(end.cause, sizeof end.cause, "timeout");
    end.activity = *child->activity;
    end.activity.label[sizeof end.activity.label - 1] = '\0';
    end.activity.last_words[sizeof end.activity.last_words - 1] = '\0';
    end.activity.rule[sizeof end.activity.rule - 1] = '\0';
    end.activity.library[sizeof end.activity.library - 1] = '\0';
    munmap(child->activity, sizeof *child->activity);
    close(child->wire.fd);
    child->pid = 0;
    return end;
}

/* In a child the program stays in the child's group, so that stopping the child stops it too. */
static int spawn_into_pipe(char *const argv[], int pipe_end, pid_t *pid) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, pipe_end, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, pipe_end, STDERR_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, own_activity ? 0 : POSIX_SPAWN_SETPGROUP);
    int error = posix_spawnp(pid, argv[0], &actions, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

/* False when the timeout or Ctrl-C came before the program's end. */
static bool collect_output(pid_t pid, int fd, double timeout, Text *output) {
    const Child program = {.pid = pid};
    bool is_open = true;
    Stopwatch watch = stopwatch_start();
    while (!interrupt_pending() && (timeout == 0 || stopwatch_read(&watch, pid) < timeout)) {
        char chunk[4096];
        if (is_open && is_readable(fd, POLL_MILLISECONDS)) {
            ssize_t got = read(fd, chunk, sizeof chunk);
            is_open = got != 0;
            text_append(output, chunk, got > 0 ? (size_t)got : 0);
        } else if (!child_is_alive(&program)) {
            return true;
        } else if (!is_open) {
            usleep(200);
        }
    }
    return false;
}

bool program_run(char *const argv[], double timeout_seconds, Text *output, int *status, Diag *d) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_to_start(d);
    pid_t pid;
    int error = spawn_into_pipe(argv, ends[1], &pid);
    close(ends[1]);
    if (!error) {
        bool has_ended = collect_output(pid, ends[0], timeout_seconds, output);
        int raw = kill_and_reap(pid);
        *status = !has_ended ? -1 : WIFSIGNALED(raw) ? 128 + WTERMSIG(raw) : WEXITSTATUS(raw);
    }
    close(ends[0]);
    if (error)
        return diag_fail_as(d, FAIL_UNAVAILABLE, "cannot run %s: %s", argv[0], strerror(error));
    return interrupt_check(d);
}
