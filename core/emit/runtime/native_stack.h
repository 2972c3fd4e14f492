/* native_stack.h: a library for another compiler's process, which prints its stack as it dies. */
#include <execinfo.h>
#include <signal.h>
#include <unistd.h>

static void print_stack(int signal_number) {
    static const char title[] = "Native stack:\n";
    void *frames[64];
    if (write(STDERR_FILENO, title, sizeof title - 1) > 0)
        backtrace_symbols_fd(frames, backtrace(frames, 64), STDERR_FILENO);
    raise(signal_number);
}

/* The first backtrace loads a library, which a handler must not do. */
__attribute__((constructor)) static void watch_for_signals(void) {
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    struct sigaction action = {.sa_handler = print_stack, .sa_flags = SA_RESETHAND | SA_ONSTACK};
    void *frame;
    backtrace(&frame, 1);
    for (unsigned i = 0; i < sizeof fatal / sizeof *fatal; i++)
        sigaction(fatal[i], &action, 0);
}
