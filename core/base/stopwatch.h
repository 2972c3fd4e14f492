/* stopwatch.h: the time that counts toward a timeout. None passes while a debugger holds this
 * process, or traces the one that is waited for. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

typedef struct Stopwatch {
    double last_read, seconds;
} Stopwatch;

Stopwatch stopwatch_start(void);
double stopwatch_read(Stopwatch *watch, pid_t awaited); /* to be called many times a second */

bool process_is_traced(pid_t pid);
double clock_seconds(void); /* monotonic */
