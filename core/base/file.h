/* file.h: whole files and paths. */
#pragma once
#include "base/diag.h"
#include "base/text.h"
#include <stdio.h>
#include <sys/types.h>

bool file_read(const char *path, Text *contents, Diag *d); /* "-" is standard input */
bool file_exists(const char *path);
bool file_is_regular(const char *path);
bool file_is_stream(const char *path);        /* "-", a device or a pipe: it has no neighbours */
bool file_same(const char *a, const char *b); /* both exist and are one file */
bool file_make_folders(const char *path, Diag *d);
bool file_fail(Diag *d, const char *action, const char *path); /* with the cause in errno */
/* A new private folder under TMPDIR, or NULL. It goes at the latest when this process ends; after
 * SIGKILL, when the next one is made beside it. */
char *file_make_scratch(Arena *arena, Diag *d);
char *file_make_scratch_in(Arena *arena, const char *parent, Diag *d);
void file_remove_tree(const char *path);

/* A file that replaces `path` only once it is complete, so that a kill or a full disk loses
 * nothing. It follows links, and keeps the mode; "-" is standard output. None of the command's
 * inputs is replaced. Write to `stream` between begin and commit. */
typedef struct NewFile {
    FILE *stream;
    const char *path;
    bool is_expendable; /* set it if the file need not survive a loss of power */
    Arena arena;
    const char *destination; /* NULL for a device or a pipe, which is written directly */
    const char *temporary;
    bool is_nameless;
} NewFile;

bool file_check_writable(const char *path, Diag *d); /* to refuse before the work, not after */
bool file_begin(NewFile *file, const char *path, Diag *d);
bool file_commit(NewFile *file, Diag *d);
bool file_write(const char *path, const void *bytes, size_t length, Diag *d); /* both at once */

/* A read-only mapping of a regular file, shared by counting references. */
typedef struct Mapping {
    const unsigned char *bytes;
    size_t length;
    int references;
    char *path;
    ino_t inode;
    struct Mapping *older, *newer;
} Mapping;

Mapping *mapping_open(const char *path, Diag *d);
/* Fails if the file has shrunk. Accepts NULL. */
bool mapping_check(const Mapping *mapping, Diag *d);
/* For a handler of SIGBUS. False if the address lies in no mapping. */
bool mapping_explain_fault(const void *address, char *message, size_t size);
void mapping_page_out(const char *bytes, size_t length); /* of a part of one; it stays readable */
void mapping_release(Mapping *mapping);                  /* accepts NULL */

char *path_folder(Arena *arena, const char *path);
const char *path_base(const char *path);
/* Joins a stranger's relative path to a folder. NULL if it leads outside, also by a link. */
char *path_inside(Arena *arena, const char *folder, const char *relative, Diag *d);
/* tgdb's own folder under an XDG variable, such as ("XDG_CACHE_HOME", ".cache"); not created.
 * NULL when neither the variable nor HOME is set. */
char *path_user_folder(Arena *arena, const char *variable, const char *under_home);
