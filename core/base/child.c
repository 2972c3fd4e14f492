#include "base/child.h"

#include "base/file.h"
#include "base/leftovers.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLL_MILLISECONDS = 50, PATIENT_SECONDS = 1800 };
static const double dying_seconds = 2;

static Activity *own_activity;
static char *mishap_for_parent;

int process_core_count(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void activity_explain(const char *cause, const char *subject) {
    size_t length = 0;
    for (int part = 0; own_activity && part < 2; part++)
        for (const char *c = part ? subject : cause;
             *c && length + 1 < sizeof own_activity->death_note; c++)
            own_activity->death_note[length++] = *c;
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

/* A child is cheap to replace, so it does not go on after a mishap. */
static void give_up(const char *message) {
    copy_text(mishap_for_parent, MISHAP_BYTES, message);
    _exit(1);
}

static void on_exhaustion(void) {
    give_up("out of memory in a worker");
}

static void on_bus_error(int signal_number, siginfo_t *info, void *context) {
    (void)context;
    char message[MISHAP_BYTES];
    if (mapping_explain_fault(info->si_addr, message, sizeof message))
        give_up(message);
    raise(signal_number);
}

static void report_to(Activity *activity) {
    own_activity = activity;
    mishap_for_parent = activity->mishap;
    mishap_listen(give_up);
    mem_on_exhaustion(on_exhaustion);
    sigaction(
        SIGBUS,
        &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_RESETHAND},
        NULL);
    activity_set(-1, false, "");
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

bool process_fail_to_start(int error, Diag *d) {
    mishap_note("cannot start a process: %s", strerror(error));
    return mishap_check(d);
}

bool child_start(Child *child, ChildMain *main, void *context, Diag *d) {
    int ends[2];
    if (!mishap_check(d))
        return false;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return process_fail_to_start(errno, d);
    Activity *activity =
        mmap(NULL, sizeof *activity, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    fflush(NULL);
    pid_t parent = getpid(), pid = activity == MAP_FAILED ? -1 : fork();
    if (pid < 0) {
        process_fail_to_start(errno, d);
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
        leftovers_add_group(pid);
        return true;
    }
    detach_from_parent(parent);
    report_to(activity);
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

const char *signal_name(int number) {
#define NAMED(signal) [signal] = #signal
    static const char *const names[] = {
        NAMED(SIGHUP),  NAMED(SIGINT),  NAMED(SIGQUIT), NAMED(SIGILL),    NAMED(SIGTRAP),
        NAMED(SIGABRT), NAMED(SIGBUS),  NAMED(SIGFPE),  NAMED(SIGKILL),   NAMED(SIGUSR1),
        NAMED(SIGSEGV), NAMED(SIGUSR2), NAMED(SIGPIPE), NAMED(SIGALRM),   NAMED(SIGTERM),
        NAMED(SIGXCPU), NAMED(SIGXFSZ), NAMED(SIGPROF), NAMED(SIGVTALRM), NAMED(SIGSYS)};
#undef NAMED
    return number < COUNT_OF(names) && names[number] ? names[number] : "a rare signal";
}

static void describe_status(int status, char *cause, size_t size) {
    if (WIFSIGNALED(status))
        snprintf(cause, size, "%s", signal_name(WTERMSIG(status)));
    else
        snprintf(cause, size, "exit status %d", WEXITSTATUS(status));
}

int process_kill_and_reap(pid_t pid) {
    int status = 0;
    kill(-pid, SIGKILL);
    kill(pid, SIGKILL);
    leftovers_drop_group(pid);
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    leftovers_clear_after(pid);
    return status;
}

void process_await_end(pid_t pid, double seconds) {
    const Child child = {.pid = pid};
    for (double deadline = clock_seconds() + seconds;
         child_is_alive(&child) && clock_seconds() < deadline;)
        usleep(500);
}

void child_ask_whereabouts(const Child *child) {
    const double moment = 0.2;
    kill(child->pid, SIGALRM);
    process_await_end(child->pid, moment);
}

void child_hang_up(Child *child, double seconds) {
    if (child->pid > 0)
        shutdown(child->wire.fd, SHUT_RDWR);
    process_await_end(child->pid, seconds);
    child_stop(child, CHILD_ANSWERED);
}

static void on_interrupt(int signal_number) {
    (void)signal_number;
    interrupt_request();
}

void child_act_as_main(void) {
    own_activity = NULL;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt}, NULL);
    leftovers_watch_signals();
}

/* No fault in a program raises these. */
static bool was_killed(int status) {
    int number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    return number == SIGKILL || number == SIGTERM || number == SIGHUP || number == SIGINT ||
           number == SIGXCPU || number == SIGXFSZ;
}

ChildEnd child_stop(Child *child, ChildState why) {
    ChildEnd end = {.state = interrupt_pending() ? CHILD_INTERRUPTED : why};
    if (child->pid <= 0)
        return end;
    /* A dying process closes its socket first; killing it now would hide its own status. */
    process_await_end(child->pid,
                      end.state == CHILD_DIED && !mishap_is_pending() ? dying_seconds : 0);
    bool has_died = !child_is_alive(child);
    int status = process_kill_and_reap(child->pid);
    end.was_killed = why == CHILD_DIED && has_died && was_killed(status);
    describe_status(status, end.cause, sizeof end.cause);
    if (why == CHILD_HUNG)
        snprintf(end.cause, sizeof end.cause, "timeout");
    end.activity = *child->activity;
    end.activity.label[sizeof end.activity.label - 1] = '\0';
    end.activity.death_note[sizeof end.activity.death_note - 1] = '\0';
    end.activity.rule[sizeof end.activity.rule - 1] = '\0';
    end.activity.library[sizeof end.activity.library - 1] = '\0';
    end.activity.mishap[sizeof end.activity.mishap - 1] = '\0';
    munmap(child->activity, sizeof *child->activity);
    close(child->wire.fd);
    child->pid = 0;
    return end;
}

bool child_is_to_blame(const ChildEnd *end, const char *who, Diag *d) {
    if (*end->activity.mishap)
        mishap_note("%s", end->activity.mishap);
    else if (end->was_killed && end->state != CHILD_INTERRUPTED)
        mishap_note("%s was killed by %s%s%s%s", who, end->cause,
                    *end->activity.label ? " in " : "", end->activity.label,
                    str_equal(end->cause, "SIGKILL") ? "; the system does that when memory runs out"
                                                     : "");
    return interrupt_check(d);
}
