/* mapping.c: the part of file.h that maps files. */
#include "base/file.h"

#include "base/inputs.h"
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define CUT_SHORT "%s was cut short while it was in use; load the graph again"

static Mapping *newest;

static Mapping *map_descriptor(int fd, const char *path, Diag *d) {
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) {
        diag_fail(d, "cannot read %s: it is empty, or not a regular file", path);
        return NULL;
    }
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED) {
        file_fail(d, "map", path);
        return NULL;
    }
    Mapping *mapping = mem_alloc(sizeof *mapping);
    *mapping = (Mapping){bytes, (size_t)status.st_size, 1, mem_strdup(path), status.st_ino, newest};
    if (newest)
        newest->newer = mapping;
    return newest = mapping;
}

Mapping *mapping_open(const char *path, Diag *d) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        file_fail(d, "read", path);
        return NULL;
    }
    inputs_add(path);
    Mapping *mapping = map_descriptor(fd, path, d);
    close(fd);
    return mapping;
}

bool mapping_check(const Mapping *mapping, Diag *d) {
    struct stat now;
    return !mapping || stat(mapping->path, &now) != 0 || now.st_ino != mapping->inode ||
           (size_t)now.st_size >= mapping->length || diag_fail(d, CUT_SHORT, mapping->path);
}

bool mapping_explain_fault(const void *address, char *message, size_t size) {
    for (const Mapping *mapping = newest; mapping; mapping = mapping->older)
        if ((uintptr_t)address - (uintptr_t)mapping->bytes < mapping->length)
            return snprintf(message, size, CUT_SHORT, mapping->path) > 0;
    return false;
}

void mapping_page_out(const char *bytes, size_t length) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), before = (uintptr_t)bytes % page;
    if (length >= page)
        madvise((char *)bytes - before, length + before, MADV_DONTNEED);
}

void mapping_release(Mapping *mapping) {
    if (!mapping || --mapping->references > 0)
        return;
    *(mapping->newer ? &mapping->newer->older : &newest) = mapping->older;
    if (mapping->older)
        mapping->older->newer = mapping->newer;
    munmap((void *)mapping->bytes, mapping->length);
    free(mapping->path);
    free(mapping);
}
