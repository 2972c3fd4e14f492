/* last_words.h: what Python printed as it died or hung: a message, its own stack and the native
 * one.
 */
#pragma once
#include "base/text.h"

/* Names, in this process's environment, the library that prints the native stack, if that builds.
 */
void last_words_prepare(void);
void last_words_quote(int log, Text *out); /* from the file of what Python has printed */
