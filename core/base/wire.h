/* wire.h: binary messages over a socket, between processes of one machine.
 * A failure is sticky: writes are dropped and reads give zeros, so check `broken` once at the end.
 */
#pragma once
#include "base/diag.h"
#include <stdint.h>

typedef struct Wire {
    int fd;
    bool broken;
    size_t unsent, read_at, read_end;
    char outgoing[1 << 14], incoming[1 << 14];
} Wire;

void wire_put(Wire *wire, const void *bytes, size_t length);
void wire_put_int(Wire *wire, int64_t number);
void wire_put_string(Wire *wire, const char *string); /* may be NULL */
void wire_put_diag(Wire *wire, const Diag *d);
bool wire_flush(Wire *wire);

void wire_get(Wire *wire, void *bytes, size_t length);
int64_t wire_get_int(Wire *wire);
char *wire_get_string(Wire *wire, Arena *arena);
bool wire_get_diag(Wire *wire, Diag *d); /* true when the sender had no failure */
bool wire_has_input(const Wire *wire);   /* already read from the socket */

/* Vectors of items that hold no pointers. */
#define WIRE_PUT_VEC(wire, vec)                                                                    \
    do {                                                                                           \
        wire_put_int(wire, (vec).count);                                                           \
        wire_put(wire, (vec).items, (size_t)(vec).count * sizeof *(vec).items);                    \
    } while (0)
#define WIRE_GET_VEC(wire, arena, vec)                                                             \
    do {                                                                                           \
        (vec).count = (vec).capacity = (int)wire_get_int(wire);                                    \
        (vec).items = arena_alloc(arena, (size_t)(vec).count, sizeof *(vec).items);                \
        wire_get(wire, (vec).items, (size_t)(vec).count * sizeof *(vec).items);                    \
    } while (0)
