/* program.c: the part of child.h that runs other programs. */
#include "base/child.h"

#include "base/leftovers.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLL_MILLISECONDS = 50 };
static const double grace_seconds = 0.3;

/* In a child the program stays in the child's group, so that stopping the child stops it too. */
static int spawn_in_group(char *const argv[], char *const environment[], int pipe_end, pid_t *pid) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    bool lacks_memory =
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) ||
        posix_spawn_file_actions_adddup2(&actions, pipe_end, STDOUT_FILENO) ||
        posix_spawn_file_actions_adddup2(&actions, pipe_end, STDERR_FILENO);
    int error =
        lacks_memory ? ENOMEM : posix_spawnp(pid, argv[0], &actions, NULL, argv, environment);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

/* Sends back errno if the program cannot be run. */
static void become_when_told(int parent, char *const argv[], char *const environment[],
                             int pipe_end) {
    if (read(parent, &(char){0}, 1) == 1) {
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        dup2(pipe_end, STDOUT_FILENO);
        dup2(pipe_end, STDERR_FILENO);
        execvpe(argv[0], argv, environment);
        (void)!write(parent, &errno, sizeof errno);
    }
    _exit(1);
}

/* It must not run before its group is noted, or a kill at that moment would miss it. */
static int spawn_as_leader(char *const argv[], char *const environment[], int pipe_end,
                           pid_t *pid) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    *pid = fork();
    int error = *pid < 0 ? errno : 0;
    close(ends[*pid == 0 ? 0 : 1]);
    if (*pid == 0)
        become_when_told(ends[1], argv, environment, pipe_end);
    if (*pid > 0) {
        setpgid(*pid, *pid);
        leftovers_add_group(*pid);
        send(ends[0], "", 1, MSG_NOSIGNAL);
        if (read(ends[0], &error, sizeof error) > 0)
            process_kill_and_reap(*pid);
    }
    close(ends[0]);
    return error;
}

/* False when the timeout or Ctrl-C came before the program's end. */
static bool collect_output(pid_t pid, int fd, double timeout, Text *output) {
    const Child program = {.pid = pid};
    struct pollfd watched = {.fd = fd, .events = POLLIN};
    bool is_open = true;
    Stopwatch watch = stopwatch_start();
    while (!interrupt_pending() && (timeout == 0 || stopwatch_read(&watch, pid) < timeout)) {
        char chunk[4096];
        if (is_open && poll(&watched, 1, POLL_MILLISECONDS) > 0) {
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

/* One that has not ended is asked first, so that it can remove its own files. */
static int await_status(pid_t pid, int fd, double timeout, Text *output) {
    bool has_ended = collect_output(pid, fd, timeout, output);
    if (!has_ended && kill(-pid, SIGTERM) == 0)
        process_await_end(pid, grace_seconds);
    int raw = process_kill_and_reap(pid);
    return !has_ended ? -1 : WIFSIGNALED(raw) ? 128 + WTERMSIG(raw) : WEXITSTATUS(raw);
}

static char **environment_with(Arena *arena, char *const settings[]) {
    VEC(char *) all = {0};
    for (char **old = environ; *old; old++) {
        bool is_replaced = false;
        for (char *const *setting = settings; *setting; setting++)
            is_replaced |= strncmp(*old, *setting, strcspn(*setting, "=") + 1) == 0;
        if (!is_replaced)
            VEC_PUSH(arena, all, *old);
    }
    do
        VEC_PUSH(arena, all, *settings);
    while (*settings++);
    return all.items;
}

bool program_run_with(char *const argv[], char *const settings[], double timeout_seconds,
                      Text *output, int *status, Diag *d) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return process_fail_to_start(errno, d);
    Arena arena = {0};
    pid_t pid = 0;
    int error = (activity_of_this_process() ? spawn_in_group : spawn_as_leader)(
        argv, environment_with(&arena, settings), ends[1], &pid);
    arena_release(&arena);
    close(ends[1]);
    if (!error)
        *status = await_status(pid, ends[0], timeout_seconds, output);
    close(ends[0]);
    if (error == ENOMEM || error == EAGAIN || error == EMFILE)
        return process_fail_to_start(error, d);
    if (error)
        return diag_fail_as(d, FAIL_UNAVAILABLE, "cannot run %s: %s", argv[0], strerror(error));
    return interrupt_check(d);
}

bool program_run(char *const argv[], double timeout_seconds, Text *output, int *status, Diag *d) {
    return program_run_with(argv, (char *[]){NULL}, timeout_seconds, output, status, d);
}
