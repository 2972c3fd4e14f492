#include "target/python/crash_log.h"

#include "target/builtin/cc.h"
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    READ_BYTES = 1 << 16,
    MESSAGE_LINES = 6,
    PYTHON_FRAMES = 10,
    NATIVE_FRAMES = 12,
    WIDEST = 160
};

static const char library_text[] = {
#include "core/emit/runtime/native_stack.h.inc"
    0};

void crash_log_prepare(void) {
    CacheEntry entry;
    ScopedText complaints = {0};
    if (cc_build(library_text, "", &entry, &complaints, &(Diag){0}) && !entry.is_temporary)
        setenv("TGDB_NATIVE_STACK", entry.path, 1);
    cache_close(&entry);
}

static void quote_line(Text *out, const char *line) {
    text_printf(out, "%.*s%s\n", WIDEST, line, strlen(line) > WIDEST ? "..." : "");
}

static const char *demangled(Arena *arena, const char *symbol) {
    char *(*demangle)(const char *, char *, size_t *, int *) = NULL;
    void *library = str_starts_with(symbol, "_Z") ? dlopen("libstdc++.so.6", RTLD_LAZY) : NULL;
    *(void **)&demangle = library ? dlsym(library, "__cxa_demangle") : NULL;
    char *plain = demangle ? demangle(symbol, NULL, NULL, NULL) : NULL;
    const char *name = plain ? arena_strndup(arena, plain, strcspn(plain, "(")) : symbol;
    free(plain);
    return name;
}

/* A line is "PATH(SYMBOL+OFFSET)[ADDRESS]". The handlers' own frames come first, up to the one that
 * raises the signal again, and its trampoline. */
static void quote_native_stack(Text *out, Arena *arena, char *lines) {
    text_printf(out, "%s\n", strsep(&lines, "\n"));
    char *handler = lines ? strstr(lines, "(gsignal+") : NULL;
    handler = handler || !lines ? handler : strstr(lines, "(raise+");
    for (int skipped = 0; handler && skipped < 2; skipped++)
        strsep(&handler, "\n");
    lines = handler ? handler : lines;
    for (int count = 0; lines && *lines && count < NATIVE_FRAMES; count++) {
        char *rest = strsep(&lines, "\n");
        const char *path = strsep(&rest, "("), *symbol = rest ? strsep(&rest, "+)") : "";
        const char *name = *symbol || !rest ? demangled(arena, symbol) : strsep(&rest, ")");
        quote_line(out, arena_printf(arena, "  %s in %s", name, path_base(path)));
    }
}

static void quote_python_stack(Text *out, char *lines) {
    for (int count = 0; lines && count < PYTHON_FRAMES;) {
        const char *line = strsep(&lines, "\n");
        const char *package = strstr(line, "site-packages/");
        count += str_starts_with(line, "  File");
        if (package)
            text_printf(out, "  File \"%s\n", package + strlen("site-packages/"));
        else if (*line && !str_starts_with(line, "Extension modules:"))
            quote_line(out, line);
    }
}

static void quote_last_lines(Text *out, char *text, char *end) {
    char *start = end;
    for (int count = 0; start > text && count <= MESSAGE_LINES; start--)
        if (start[-1] == '\n' && ++count > MESSAGE_LINES)
            break;
    for (*end = '\0'; start && *start;)
        quote_line(out, strsep(&start, "\n"));
}

void crash_log_quote(int log, Text *out) {
    ScopedArena arena = {0};
    char *text = arena_alloc(&arena, READ_BYTES + 1, 1);
    off_t start = lseek(log, 0, SEEK_END) - READ_BYTES;
    (void)!pread(log, text, READ_BYTES, start > 0 ? start : 0);
    char *native = strstr(text, "Native stack:\n"), *python = strstr(text, "Fatal Python error");
    python = python ? python : strstr(text, "Stack (most recent call first)");
    char *native_lines = arena_strdup(&arena, native);
    if (native)
        *native = '\0';
    char *python_lines = arena_strdup(&arena, python);
    quote_last_lines(out, text, python ? python : text + strlen(text));
    quote_python_stack(out, python_lines);
    if (native_lines)
        quote_native_stack(out, &arena, native_lines);
}
