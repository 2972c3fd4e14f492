/* map.h: a hash map from byte strings to pointers, living in an arena. A zeroed Map is empty. */
#pragma once
#include "base/mem.h"

typedef struct Map {
    struct MapEntry *entries;
    size_t count, capacity;
} Map;

void *map_get_bytes(const Map *map, const void *key, size_t length); /* NULL when absent */
/* Copies the key. */
void map_put_bytes(Map *map, Arena *arena, const void *key, size_t length, void *value);
void *map_get(const Map *map, const char *key);
void map_put(Map *map, Arena *arena, const char *key, void *value);
