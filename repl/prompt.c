#include "repl/prompt.h"

#include "repl/commands.h"
#include "repl/complete.h"
#include <errno.h>
#include <histedit.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HISTORY_LINES = 1000, MOST_LISTED = 200, LINE_WIDTH = 80 };

/* An empty line repeats a command that moves. */
static void obey(Session *session, const char *line, Text *repeated) {
    ScopedArena arena = {0};
    line += strspn(line, " \t\r\n");
    line = arena_strdup(&arena, *line ? line : text_str(repeated));
    const Command *command =
        command_find(arena_strndup(&arena, line, command_name_length(line)), AT_PROMPT, &(Diag){0});
    text_truncate(repeated, 0);
    if (*line && command && command->flags & REPEATS)
        text_puts(repeated, line);
    command_obey(session, line);
}

/* getline and libedit say only through errno that memory was refused. Clear it before the call. */
static void check_memory(void) {
    if (errno == ENOMEM)
        mem_exhausted();
}

static bool read_line(char **line, size_t *capacity) {
    errno = 0;
    if (getline(line, capacity, stdin) > 0)
        return true;
    check_memory();
    return false;
}

static void read_piped(Session *session) {
    char *line = NULL;
    size_t capacity = 0;
    ScopedText repeated = {0};
    while (!session->wants_to_quit && !interrupt_pending() && read_line(&line, &capacity))
        obey(session, line, &repeated);
    free(line);
}

static void list_candidates(const Words *found) {
    int column = 0;
    putchar('\n');
    for (int i = 0; i < found->count && i < MOST_LISTED; i++) {
        if (column > 0 && column + (int)strlen(found->items[i]) >= LINE_WIDTH) {
            putchar('\n');
            column = 0;
        }
        column += printf("%s  ", found->items[i]);
    }
    puts(found->count > MOST_LISTED ? "..." : "");
    fflush(stdout);
}

static unsigned char complete_word(EditLine *editor, int key) {
    (void)key;
    Session *session;
    el_get(editor, EL_CLIENTDATA, &session);
    const LineInfo *line = el_line(editor);
    ScopedArena arena = {0};
    Candidates c;
    complete(session, arena_strndup(&arena, line->buffer, (size_t)(line->cursor - line->buffer)),
             &c);
    unsigned char result = CC_ERROR;
    if (c.found.count > 0) {
        const char *first = c.found.items[0], *last = VEC_LAST(c.found);
        size_t typed = strlen(c.word), shared = typed;
        while (first[shared] && first[shared] == last[shared])
            shared++;
        while (shared > typed && (first[shared] & 0xc0) == 0x80)
            shared--; /* the editor refuses text that ends within a character */
        bool is_whole = c.found.count == 1 && !strchr("/:", first[strlen(first) - 1]);
        const char *added = arena_printf(&arena, "%.*s%s", (int)(shared - typed), first + typed,
                                         is_whole ? " " : "");
        if (*added)
            el_insertstr(editor, added);
        else
            list_candidates(&c.found);
        result = *added ? CC_REFRESH : CC_REDISPLAY;
    }
    arena_release(&c.arena);
    return result;
}

static char *prompt_text(EditLine *editor) {
    (void)editor;
    return "(tgdb) ";
}

static bool is_opening_editor;

/* Without memory, terminfo exits with the status of a finding. */
static void on_exit_in_terminfo(void) {
    if (is_opening_editor)
        check_memory();
}

static EditLine *open_editor(Session *session, History *past) {
    is_opening_editor = atexit(on_exit_in_terminfo) == 0;
    EditLine *editor = el_init("tgdb", stdin, stdout, stderr);
    is_opening_editor = false;
    if (!editor)
        mem_exhausted();
    check_memory();
    el_set(editor, EL_CLIENTDATA, session);
    el_set(editor, EL_PROMPT, prompt_text);
    el_set(editor, EL_EDITOR, "emacs");
    el_set(editor, EL_SIGNAL, 1);
    el_set(editor, EL_HIST, history, past);
    /* The narrow form of this call leaks its strings. */
    el_wset(editor, EL_ADDFN, L"tgdb-complete", L"Complete the word", complete_word);
    el_set(editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(editor, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_source(editor, NULL);
    /* Last, since `bind -v` or `bind -e` in .editrc binds every key anew. */
    el_set(editor, EL_BIND, "^I", "tgdb-complete", NULL);
    return editor;
}

static const char *history_path(Arena *arena) {
    const char *folder = path_user_folder(arena, "XDG_STATE_HOME", ".local/state");
    return folder && file_make_folders(folder, &(Diag){0})
               ? arena_printf(arena, "%s/history", folder)
               : NULL;
}

static void save_history(Session *session, History *past, const char *path) {
    NewFile file;
    Diag d = {0};
    if (file_begin(&file, path, &d)) {
        file.is_expendable = true;
        errno = 0;
        history(past, &(HistEvent){0}, H_SAVE_FP, file.stream);
        check_memory();
        file_commit(&file, &d);
    }
    if (d.failure)
        host_note(&session->host, "%s", d.message);
}

static void read_typed(Session *session) {
    ScopedArena arena = {0};
    ScopedText repeated = {0};
    HistEvent event;
    /* The editor drops what the locale cannot spell, which in the C locale is all but ASCII. */
    if (str_equal(setlocale(LC_CTYPE, NULL), "C"))
        setlocale(LC_CTYPE, "C.UTF-8");
    History *past = history_init();
    if (!past)
        mem_exhausted();
    const char *path = history_path(&arena);
    errno = 0;
    history(past, &event, H_SETSIZE, HISTORY_LINES);
    history(past, &event, H_SETUNIQUE, 1);
    if (path)
        history(past, &event, H_LOAD, path);
    check_memory();
    EditLine *editor = open_editor(session, past);
    while (!session->wants_to_quit) {
        int length;
        interrupt_clear();
        if (!isatty(STDOUT_FILENO)) { /* as under tee, where the editor shows no prompt */
            fputs(prompt_text(editor), stdout);
            fflush(stdout);
        }
        errno = 0;
        const char *line = el_gets(editor, &length);
        check_memory();
        if (interrupt_pending()) {
            puts("^C");
            el_reset(editor);
        } else if (!line) {
            puts("quit");
            session->wants_to_quit = true;
        } else {
            if (line[strspn(line, " \t\r\n")] && history(past, &event, H_ENTER, line) > 0 && path)
                save_history(session, past, path);
            obey(session, line, &repeated);
        }
    }
    el_end(editor);
    history_end(past);
}

void prompt_run(Session *session) {
    if (isatty(STDIN_FILENO))
        read_typed(session);
    else
        read_piped(session);
}
