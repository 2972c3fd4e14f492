/* diag.h: why something failed. A function that can fail takes a Diag, fills it, and returns false
 * or NULL. The first failure is kept, since later ones are usually its echoes. */
#pragma once
#include "base/mem.h"
#include <stdarg.h>

typedef enum {
    FAIL_NONE,
    FAIL_INPUT,       /* the user's graph, script or command is wrong */
    FAIL_UNAVAILABLE, /* valid, but this machine or target cannot do it */
    FAIL_INTERNAL,    /* tgdb itself, or the system under it, failed */
    FAIL_INTERRUPTED,
} Failure;

typedef struct Diag {
    Failure failure;
    bool is_size_mismatch; /* the failure is a size that depends on data, and has changed */
    char message[4096];
} Diag;

/* All return false, so that a caller can `return diag_fail(...)`. */
bool diag_fail(Diag *d, const char *format, ...) PRINTF_LIKE(2, 3); /* FAIL_INPUT */
bool diag_fail_as(Diag *d, Failure failure, const char *format, ...) PRINTF_LIKE(3, 4);
bool diag_vfail(Diag *d, Failure failure, const char *format, va_list args) PRINTF_LIKE(3, 0);
/* Puts context in front of the message that is already there. */
bool diag_prefix(Diag *d, const char *format, ...) PRINTF_LIKE(2, 3);
bool diag_append(Diag *d, const char *format, ...) PRINTF_LIKE(2, 3);
void diag_clear(Diag *d);

/* Ctrl-C. The request is safe in a signal handler; long loops poll for it. */
void interrupt_request(void);
void interrupt_clear(void);
bool interrupt_pending(void);
bool interrupt_check(
    Diag *d); /* false, with FAIL_INTERRUPTED, once one is pending; or after a mishap */
