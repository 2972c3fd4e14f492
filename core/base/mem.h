/* mem.h: heap memory, arenas, and vectors that live in arenas.
 * Small allocations never return NULL: they call the exhaustion handler, which does not return.
 * Memory whose size comes from a graph's shapes goes through mem_try_alloc and is checked. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
/* A local variable of a type named Scoped... is released when its block ends. A longjmp does not
 * release it, so it must not be held across an error of Lua's or one that a graph throws. */
#define RELEASED_BY(release) __attribute__((cleanup(release)))
#define DEFINE_POINTER_RELEASE(Type, release)                                                      \
    static inline void release##_at(Type **pointer) {                                              \
        release(*pointer);                                                                         \
    }

void mem_on_exhaustion(void (*handler)(void));
_Noreturn void mem_exhausted(void); /* calls the handler */
void *mem_alloc(size_t bytes);      /* zeroed */
void *mem_resize(void *block, size_t bytes);
char *mem_strdup(const char *text);
/* Zeroed; NULL when count * size overflows, or is more than is left of mem_limit. */
void *mem_try_alloc(size_t count, size_t size);
/* For a block that will be filled. With small pages, faults and TLB misses take a third of the time
 * on a large graph. */
void mem_ask_for_huge_pages(char *block, size_t bytes);
size_t mem_limit(void); /* in bytes: the machine's, the container's or the process's own */
int mem_requests_over_limit(void); /* so far; it tells that failure from others of the input */
/* Notes a mishap, unless the size is one that could never be had. */
void mem_note_refusal(size_t bytes);

/* An arena frees everything at once. A zeroed Arena is empty and ready. */
typedef struct Arena {
    struct ArenaBlock *newest;
} Arena;

void *arena_alloc(Arena *arena, size_t count, size_t size); /* zeroed */
void *arena_copy(Arena *arena, const void *items, size_t count, size_t size);
char *arena_strndup(Arena *arena, const char *text, size_t length);
char *arena_strdup(Arena *arena, const char *text); /* NULL gives NULL */
char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
void arena_release(Arena *arena);
#define ScopedArena RELEASED_BY(arena_release) Arena
#define ARENA_NEW(arena, Type, count) ((Type *)arena_alloc(arena, (size_t)(count), sizeof(Type)))

/* A zeroed vector is empty. Growing moves the items, so do not keep pointers into it. */
#define VEC(Type)                                                                                  \
    struct {                                                                                       \
        Type *items;                                                                               \
        int count, capacity;                                                                       \
    }
void *vec_reserve(Arena *arena, void *items, int count, int *capacity, size_t size);
#define VEC_PUSH(arena, vec, ...)                                                                  \
    do {                                                                                           \
        __typeof__(*(vec).items) pushed_ = (__VA_ARGS__);                                          \
        (vec).items =                                                                              \
            vec_reserve(arena, (vec).items, (vec).count, &(vec).capacity, sizeof pushed_);         \
        (vec).items[(vec).count++] = pushed_;                                                      \
    } while (0)
#define VEC_EACH(item, vec)                                                                        \
    for (__typeof__(*(vec).items) *item = (vec).items; item && item < (vec).items + (vec).count;   \
         item++)
#define VEC_LAST(vec) ((vec).items[(vec).count - 1])
