#include "repl/display/pager.h"

#include "base/diag.h"
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static struct winsize size_of_terminal(FILE *stream) {
    struct winsize size = {0};
    ioctl(fileno(stream), TIOCGWINSZ, &size);
    size.ws_col = size.ws_col ? size.ws_col : 80;
    return size;
}

int terminal_columns(FILE *stream) {
    return size_of_terminal(stream).ws_col;
}

/* Colour codes take no room, and nor do the later bytes of a character. */
static int rows_taken(const char *line, size_t length, int columns) {
    int width = 0;
    for (size_t i = 0; i < length; i++) {
        if (line[i] == '\033')
            i += strcspn(line + i, "m");
        else
            width += (line[i] & 0xc0) != 0x80;
    }
    return width > 0 ? (width - 1) / columns + 1 : 1;
}

/* The end of the input and Ctrl-C count as q. */
static char ask_for_more(FILE *stream) {
    char answer[256];
    fputs("--Type <RET> for more, q to quit, c to continue without paging--", stream);
    fflush(stream);
    if (read(STDIN_FILENO, answer, sizeof answer) > 0)
        return answer[0];
    fputc('\n', stream);
    return 'q';
}

void pager_print(FILE *stream, const char *text) {
    struct winsize size = size_of_terminal(stream);
    bool is_paging = size.ws_row > 2 && isatty(STDIN_FILENO);
    for (int used = 0; is_paging && *text;) {
        size_t length = strcspn(text, "\n");
        int rows = rows_taken(text, length, size.ws_col);
        if (used > 0 && used + rows >= size.ws_row) {
            char answer = ask_for_more(stream);
            if (answer == 'q')
                return;
            is_paging = answer != 'c';
            used = 0;
        }
        used += rows;
        text += fwrite(text, 1, length + (text[length] != '\0'), stream);
        is_paging &= !ferror(stream);
    }
    fputs(text, stream);
}
