#include "repl/endings.h"

#include "base/leftovers.h"
#include "repl/session.h"
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int json_fd = -1;

void endings_owe_json(int fd) {
    json_fd = fd;
}

static void say(int fd, const char *before, const char *message, const char *after) {
    char line[2 * MISHAP_BYTES];
    snprintf(line, sizeof line, "%s%s%s", before, message, after);
    (void)!write(fd, line, strlen(line));
}

void endings_give_up(const char *message) {
    static atomic_bool has_begun;
    while (atomic_exchange(&has_begun, true)) /* on another thread */
        pause();
    char plain[MISHAP_BYTES] = "";
    for (size_t i = 0; message[i] && i + 1 < sizeof plain; i++)
        plain[i] =
            message[i] < ' ' || message[i] > '~' || strchr("\"\\", message[i]) ? '?' : message[i];
    leftovers_end();
    say(STDERR_FILENO, "tgdb: ", plain, "\n");
    if (json_fd >= 0)
        say(json_fd, "{\"error\": \"", plain, "\"}\n");
    _exit(STATUS_INTERNAL);
}

static void on_exhaustion(void) {
    endings_give_up("out of memory");
}

static void *allocate_for_json(size_t bytes) {
    return mem_resize(NULL, bytes);
}

/* With a handler, a write past the limit on a file's size fails as on a full disk. */
static void on_file_too_large(int signal_number) {
    (void)signal_number;
}

/* Memory may run out before the options have been read. */
static bool asks_for_json(char **arguments) {
    while (*arguments && !str_equal(*arguments, "--") && !str_equal(*arguments, "--json"))
        arguments++;
    return str_equal(*arguments, "--json");
}

void endings_prepare(char **arguments) {
    json_fd = asks_for_json(arguments) ? STDOUT_FILENO : -1;
    mem_on_exhaustion(on_exhaustion);
    json_set_alloc_funcs(allocate_for_json, free);
    if (!leftovers_start())
        mem_exhausted();
    leftovers_watch_signals();
    atexit(leftovers_end);
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = on_file_too_large}, NULL);
}
