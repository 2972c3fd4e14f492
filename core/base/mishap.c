#include "base/mishap.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

static atomic_bool is_pending;
static char first[MISHAP_BYTES];
static void (*own_listener)(const char *message);

void mishap_note(const char *format, ...) {
    char message[MISHAP_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    if (own_listener)
        own_listener(message);
    else if (!atomic_exchange(&is_pending, true))
        memcpy(first, message, sizeof first);
}

bool mishap_is_pending(void) {
    return is_pending;
}

bool mishap_check(Diag *d) {
    if (!is_pending)
        return true;
    diag_clear(d);
    return diag_fail_as(d, FAIL_INTERNAL, "%s", first);
}

void mishap_clear(void) {
    is_pending = false;
}

void mishap_listen(void (*listener)(const char *message)) {
    own_listener = listener;
}
