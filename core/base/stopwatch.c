/* stopwatch.c: the time that counts toward a timeout. */
#include "base/child.h"

#include "base/file.h"
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* A longer gap between two readings means that this process was stopped. */
static const double longest_gap = 0.25;

double clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

bool process_is_traced(pid_t pid) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/status", (int)pid);
    ScopedText status = {0};
    file_read(path, &status, &(Diag){0});
    const char *field = strstr(text_str(&status), "TracerPid:");
    return field && strtol(field + strlen("TracerPid:"), NULL, 10) != 0;
}

Stopwatch stopwatch_start(void) {
    return (Stopwatch){clock_seconds()};
}

double stopwatch_read(Stopwatch *watch, pid_t awaited) {
    const double shortest_gap = 0.01; /* it is not worth asking the kernel more often */
    double now = clock_seconds(), gap = now - watch->last_read;
    if (gap >= shortest_gap) {
        watch->last_read = now;
        watch->seconds += process_is_traced(awaited) ? 0 : gap < longest_gap ? gap : longest_gap;
    }
    return watch->seconds;
}
