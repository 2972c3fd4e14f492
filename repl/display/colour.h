/* colour.h: the terminal's colours. Each is an empty string while they are off. */
#pragma once
#include "base/text.h"
#include <stdio.h>

typedef enum { PLAIN, BOLD, FAINT, RED, GREEN, YELLOW, CYAN } Colour;

/* On for a terminal that can show them, unless NO_COLOR is set. */
void colour_follow(FILE *stream);
void colour_switch(bool is_on);
bool colour_is_on(void);
const char *colour(Colour wanted);
