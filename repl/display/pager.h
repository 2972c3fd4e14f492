/* pager.h: long output, a screen at a time. */
#pragma once
#include <stdio.h>

/* Unless both `stream` and standard input are terminals, it just prints. */
void pager_print(FILE *stream, const char *text);
int terminal_columns(FILE *stream); /* 80 if that is not known */
