#include "repl/display/colour.h"

#include <stdlib.h>
#include <unistd.h>

static bool has_colour;

void colour_follow(FILE *stream) {
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    has_colour = isatty(fileno(stream)) && !(refusal && *refusal) && terminal &&
                 !str_equal(terminal, "dumb");
}

void colour_switch(bool is_on) {
    has_colour = is_on;
}

bool colour_is_on(void) {
    return has_colour;
}

const char *colour(Colour wanted) {
    static const char *const codes[] = {"\033[0m",  "\033[1m",  "\033[2m", "\033[31m",
                                        "\033[32m", "\033[33m", "\033[36m"};
    return has_colour ? codes[wanted] : "";
}
