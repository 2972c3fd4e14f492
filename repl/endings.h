/* endings.h: ends that cannot wait for the command, such as by a signal or for lack of memory.
 * Each leaves no process and no temporary file. */
#pragma once
#include <stdbool.h>

void endings_prepare(char **arguments);
/* Where an answer in JSON is still expected, or -1. */
void endings_owe_json(int fd);
/* Reports a failure and exits. It is safe in a signal handler. */
_Noreturn void endings_give_up(const char *message);
