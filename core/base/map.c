#include "base/map.h"

#include "base/hash.h"
#include <string.h>

typedef struct MapEntry {
    const void *key;
    size_t length;
    uint64_t hash;
    void *value;
} MapEntry;

/* The entry that holds the key, or the empty one where it belongs. */
static MapEntry *probe(const Map *map, const void *key, size_t length, uint64_t hash) {
    for (size_t at = hash;; at++) {
        MapEntry *entry = &map->entries[at & (map->capacity - 1)];
        if (!entry->key || (entry->hash == hash && entry->length == length &&
                            memcmp(entry->key, key, length) == 0))
            return entry;
    }
}

static void grow(Map *map, Arena *arena) {
    Map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 16;
    map->entries = ARENA_NEW(arena, MapEntry, map->capacity);
    for (size_t i = 0; i < old.capacity; i++) {
        const MapEntry *entry = &old.entries[i];
        if (entry->key)
            *probe(map, entry->key, entry->length, entry->hash) = *entry;
    }
}

void *map_get_bytes(const Map *map, const void *key, size_t length) {
    return map->count ? probe(map, key, length, hash_bytes(key, length, 0))->value : NULL;
}

void map_put_bytes(Map *map, Arena *arena, const void *key, size_t length, void *value) {
    if (map->count * 2 >= map->capacity)
        grow(map, arena);
    uint64_t hash = hash_bytes(key, length, 0);
    MapEntry *entry = probe(map, key, length, hash);
    if (!entry->key) {
        *entry = (MapEntry){arena_copy(arena, key, length, 1), length, hash, NULL};
        map->count++;
    }
    entry->value = value;
}

void *map_get(const Map *map, const char *key) {
    return map_get_bytes(map, key, strlen(key));
}

void map_put(Map *map, Arena *arena, const char *key, void *value) {
    map_put_bytes(map, arena, key, strlen(key), value);
}
