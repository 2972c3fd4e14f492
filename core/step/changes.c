/* Names make most lines unique, and passes keep the order of lines, so anchoring on lines that
 * occur once on each side finds the difference in linear time. */
#include "step/changes.h"

#include "base/map.h"
#include <string.h>

typedef VEC(const char *) Lines;

typedef struct Sighting {
    int count[2], place[2];
} Sighting;

/* A fusion renumbers every later kernel, which is no change worth showing. */
static const char *without_number(const char *line) {
    if (!str_starts_with(line, "kernel k"))
        return line;
    line += strlen("kernel k");
    return line + strspn(line, "0123456789");
}

static Lines split_lines(Arena *arena, const char *text, Map *sightings, int side) {
    Lines lines = {0};
    for (char *rest = arena_strdup(arena, text); rest && *rest;) {
        const char *line = strsep(&rest, "\n");
        Sighting *seen = map_get(sightings, without_number(line));
        if (!seen)
            map_put(sightings, arena, without_number(line), seen = ARENA_NEW(arena, Sighting, 1));
        seen->count[side]++;
        seen->place[side] = lines.count;
        VEC_PUSH(arena, lines, line);
    }
    return lines;
}

/* Prints what lies between `from` and `to` on each side, less the equal lines at its ends. */
static void print_gap(Text *out, const Lines sides[2], const int from[2], const int to[2]) {
    int start[] = {from[0], from[1]}, end[] = {to[0], to[1]};
    while (start[0] < end[0] && start[1] < end[1] &&
           str_equal(sides[0].items[start[0]], sides[1].items[start[1]])) {
        start[0]++;
        start[1]++;
    }
    while (start[0] < end[0] && start[1] < end[1] &&
           str_equal(sides[0].items[end[0] - 1], sides[1].items[end[1] - 1])) {
        end[0]--;
        end[1]--;
    }
    for (int side = 0; side < 2; side++)
        for (int i = start[side]; i < end[side]; i++)
            text_printf(out, "%c %s\n", side ? '+' : '-', sides[side].items[i]);
}

bool changes_print(Text *out, const char *before, const char *after) {
    Arena arena = {0};
    Map sightings = {0};
    Lines sides[2];
    sides[0] = split_lines(&arena, before, &sightings, 0);
    sides[1] = split_lines(&arena, after, &sightings, 1);
    size_t length = out->length;
    int from[] = {0, 0};
    VEC_EACH(line, sides[1]) {
        const Sighting *seen = map_get(&sightings, without_number(*line));
        if (seen->count[0] != 1 || seen->count[1] != 1 || seen->place[0] < from[0])
            continue;
        print_gap(out, sides, from, seen->place);
        from[0] = seen->place[0] + 1;
        from[1] = seen->place[1] + 1;
    }
    print_gap(out, sides, from, (const int[]){sides[0].count, sides[1].count});
    arena_release(&arena);
    return out->length > length;
}
