/* file.h: whole files and paths. */
#pragma once
#include "base/diag.h"
#include "base/text.h"
#include <stdio.h>

bool file_read(const char *path, Text *contents, Diag *d); /* "-" is standard input */
bool file_exists(const char *path);
bool file_same(const char *a, const char *b); /* both exist and are one file */
bool file_make_folders(const char *path, Diag *d);
/* A new private folder under TMPDIR, or NULL. */
char *file_make_scratch(Arena *arena, Diag *d);
void file_remove_tree(const char *path);

/* A file that replaces `path` only once it is complete, so that a kill or a full disk loses
 * nothing. Write to `stream` between begin and commit. */
typedef struct NewFile {
    FILE *stream;
    const char *path;
    Text temporary; /* empty when `path` is a device or a pipe, which is written directly */
} NewFile;

bool file_begin(NewFile *file, const char *path, Diag *d);
bool file_commit(NewFile *file, Diag *d);
bool file_write(const char *path, const void *bytes, size_t length, Diag *d); /* both at once */

/* A read-only mapping of a regular file, shared by counting references. */
typedef struct Mapping {
    const unsigned char *bytes;
    size_t length;
    int references;
} Mapping;

Mapping *mapping_open(const char *path, Diag *d);
void mapping_page_out(const char *bytes, size_t length); /* of a part of one; it stays readable */
void mapping_release(Mapping *mapping);                  /* accepts NULL */

char *path_folder(Arena *arena, const char *path);
const char *path_base(const char *path);
/* Joins a stranger's relative path to a folder. NULL if it leads outside, also by a link. */
char *path_inside(Arena *arena, const char *folder, const char *relative, Diag *d);
/* tgdb's own folder under an XDG variable, such as ("XDG_CACHE_HOME", ".cache"); not created.
 * NULL when neither the variable nor HOME is set. */
char *path_user_folder(Arena *arena, const char *variable, const char *under_home);
