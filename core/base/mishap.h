/* mishap.h: failures of the machine, such as memory that runs out or a worker that is killed.
 * They say nothing of a graph or a target. Much code goes on after a failure that it expects, so a
 * mishap is remembered until it has been reported, and until then no result is given or written. */
#pragma once
#include "base/diag.h"

enum { MISHAP_BYTES = 768 };

/* The first is kept. Where there is a listener, it gets the message instead. */
void mishap_note(const char *format, ...) PRINTF_LIKE(1, 2);
bool mishap_is_pending(void);
/* False once there is one, which then replaces any other failure: that may be its echo. */
bool mishap_check(Diag *d);
void mishap_clear(void);
void mishap_listen(void (*listener)(const char *message));
