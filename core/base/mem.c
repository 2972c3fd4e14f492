#include "base/mem.h"

#include "base/mishap.h"
#include <malloc.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { FIRST_BLOCK_BYTES = 8 << 10, LARGEST_BLOCK_BYTES = 16 << 20, HUGE_PAGE = 2 << 20 };

typedef struct ArenaBlock {
    struct ArenaBlock *older;
    size_t used, capacity;
    alignas(max_align_t) char bytes[];
} ArenaBlock;

static void (*exhaustion_handler)(void);
static _Atomic int requests_over_limit;

void mem_on_exhaustion(void (*handler)(void)) {
    exhaustion_handler = handler;
}

void mem_exhausted(void) {
    if (exhaustion_handler)
        exhaustion_handler();
    abort();
}

static void *or_exhausted(void *block) {
    if (!block)
        mem_exhausted();
    return block;
}

void *mem_alloc(size_t bytes) {
    return or_exhausted(calloc(1, bytes ? bytes : 1));
}

void *mem_resize(void *block, size_t bytes) {
    return or_exhausted(realloc(block, bytes ? bytes : 1));
}

char *mem_strdup(const char *text) {
    return or_exhausted(strdup(text));
}

static size_t limit_in(const char *path, size_t otherwise) {
    char line[32];
    FILE *file = fopen(path, "re");
    size_t limit = file && fgets(line, sizeof line, file) ? strtoull(line, NULL, 10) : 0;
    if (file)
        fclose(file);
    return limit > 0 && limit < otherwise ? limit : otherwise;
}

size_t mem_limit(void) {
    static size_t limit;
    struct rlimit own;
    if (limit)
        return limit;
    limit = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    limit = limit_in("/sys/fs/cgroup/memory.max", limit);
    limit = limit_in("/sys/fs/cgroup/memory/memory.limit_in_bytes", limit);
    return limit = getrlimit(RLIMIT_AS, &own) == 0 && own.rlim_cur < limit ? own.rlim_cur : limit;
}

void mem_note_refusal(size_t bytes) {
    if (bytes <= mem_limit())
        mishap_note("not enough memory: the system refuses %zu bytes more", bytes);
}

/* Large blocks are mapped, and so counted. ASan has a heap of its own, which glibc does not see. */
static size_t bytes_in_use(void) {
#ifdef __SANITIZE_ADDRESS__
    extern size_t __sanitizer_get_current_allocated_bytes(void);
    return __sanitizer_get_current_allocated_bytes();
#else
    char *report = NULL;
    size_t length, bytes = 0;
    FILE *stream = open_memstream(&report, &length);
    if (!stream)
        return 0;
    malloc_info(0, stream); /* glibc 2.28, for which the wheel is built, lacks mallinfo2 */
    const char *total = fclose(stream) == 0 ? strstr(report, "<total type=\"mmap\"") : NULL;
    if (total)
        bytes = strtoull(strstr(total, "size=\"") + strlen("size=\""), NULL, 10);
    free(report);
    return bytes;
#endif
}

/* The kernel promises more than it has, and then kills. */
static bool is_within_limit(size_t bytes) {
    return bytes <= LARGEST_BLOCK_BYTES ||
           (bytes <= mem_limit() && bytes + bytes_in_use() <= mem_limit());
}

int mem_requests_over_limit(void) {
    return requests_over_limit;
}

void *mem_try_alloc(size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || !is_within_limit(bytes)) {
        requests_over_limit++;
        return NULL;
    }
    void *block = calloc(1, bytes ? bytes : 1);
    if (!block)
        mem_note_refusal(bytes);
    return block;
}

void mem_ask_for_huge_pages(char *block, size_t bytes) {
    size_t skipped = -(uintptr_t)block % HUGE_PAGE;
    if (bytes >= skipped + HUGE_PAGE)
        madvise(block + skipped, (bytes - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

static ArenaBlock *add_block(Arena *arena, size_t at_least) {
    size_t capacity = arena->newest ? arena->newest->capacity * 2 : FIRST_BLOCK_BYTES;
    if (capacity > LARGEST_BLOCK_BYTES)
        capacity = LARGEST_BLOCK_BYTES;
    if (capacity < at_least)
        capacity = at_least;
    ArenaBlock *block = mem_resize(NULL, sizeof *block + capacity);
    mem_ask_for_huge_pages((char *)block, capacity);
    *block = (ArenaBlock){.older = arena->newest, .capacity = capacity};
    arena->newest = block;
    return block;
}

void *arena_alloc(Arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > (size_t)1 << 46)
        return or_exhausted(NULL);
    bytes = (bytes + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    ArenaBlock *block = arena->newest;
    if (!block || block->capacity - block->used < bytes)
        block = add_block(arena, bytes);
    void *start = block->bytes + block->used;
    block->used += bytes;
    return memset(start, 0, bytes);
}

void *arena_copy(Arena *arena, const void *items, size_t count, size_t size) {
    void *copy = arena_alloc(arena, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

char *arena_strndup(Arena *arena, const char *text, size_t length) {
    return memcpy(arena_alloc(arena, length + 1, 1), text, length);
}

char *arena_strdup(Arena *arena, const char *text) {
    return text ? arena_strndup(arena, text, strlen(text)) : NULL;
}

char *arena_printf(Arena *arena, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char usual[256];
    size_t length = (size_t)vsnprintf(usual, sizeof usual, format, args);
    va_end(args);
    if (length < sizeof usual)
        return arena_strndup(arena, usual, length);
    char *text = arena_alloc(arena, length + 1, 1);
    va_start(args, format);
    vsnprintf(text, length + 1, format, args);
    va_end(args);
    return text;
}

void arena_release(Arena *arena) {
    while (arena->newest) {
        ArenaBlock *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
}

void *vec_reserve(Arena *arena, void *items, int count, int *capacity, size_t size) {
    if (count < *capacity)
        return items;
    if (*capacity >= 1 << 30)
        return or_exhausted(NULL);
    *capacity = *capacity ? *capacity * 2 : 4;
    void *grown = arena_alloc(arena, (size_t)*capacity, size);
    return count ? memcpy(grown, items, (size_t)count * size) : grown;
}
