/* crash_log.h: what Python printed as it died or hung: a message, its own stack and the native
 * one.
 */
#pragma once
#include "base/text.h"

/* Names, in this process's environment, the library that prints the native stack, if that builds.
 */
void crash_log_prepare(void);
void crash_log_quote(int log, Text *out); /* from the file of what Python has printed */
