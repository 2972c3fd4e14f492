#include "base/diag.h"

#include "base/mishap.h"
#include <signal.h>
#include <stdio.h>
#include <string.h>

static volatile sig_atomic_t interrupted;

bool diag_vfail(Diag *d, Failure failure, const char *format, va_list args) {
    if (d->failure == FAIL_NONE) {
        d->failure = failure;
        vsnprintf(d->message, sizeof d->message, format, args);
    }
    return false;
}

bool diag_fail(Diag *d, const char *format, ...) {
    va_list args;
    va_start(args, format);
    diag_vfail(d, FAIL_INPUT, format, args);
    va_end(args);
    return false;
}

bool diag_fail_as(Diag *d, Failure failure, const char *format, ...) {
    va_list args;
    va_start(args, format);
    diag_vfail(d, failure, format, args);
    va_end(args);
    return false;
}

bool diag_append(Diag *d, const char *format, ...) {
    size_t used = strlen(d->message);
    va_list args;
    va_start(args, format);
    vsnprintf(d->message + used, sizeof d->message - used, format, args);
    va_end(args);
    return false;
}

bool diag_prefix(Diag *d, const char *format, ...) {
    if (d->failure == FAIL_INTERRUPTED)
        return false;
    Diag cause = *d;
    va_list args;
    va_start(args, format);
    vsnprintf(d->message, sizeof d->message, format, args);
    va_end(args);
    return diag_append(d, "%s", cause.message);
}

void diag_clear(Diag *d) {
    d->failure = FAIL_NONE;
    d->is_size_mismatch = false;
    d->message[0] = '\0';
}

void interrupt_request(void) {
    interrupted = 1;
}

void interrupt_clear(void) {
    interrupted = 0;
}

bool interrupt_pending(void) {
    return interrupted;
}

bool interrupt_check(Diag *d) {
    return interrupted ? diag_fail_as(d, FAIL_INTERRUPTED, "interrupted") : mishap_check(d);
}
