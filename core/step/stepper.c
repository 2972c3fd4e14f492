#include "step/stepper.h"

#include "base/map.h"
#include <string.h>

void stepper_reset(Stepper *stepper) {
    stages_free(&stepper->stages);
    stepper->place = stepper->previous = (Place){BEFORE_ALL_PASSES};
}

bool stepper_prepare(Stepper *stepper, Host *host, Graph *graph, const Target *target, Diag *d) {
    Stages *stages = &stepper->stages;
    const TargetKind *last = stages->target.kind, *kind = target->kind;
    bool shares_passes = last && last->uses_own_passes && kind->uses_own_passes;
    bool is_same = stepper->hook_changes == host->hooks.changes &&
                   (shares_passes ? last->device == kind->device
                                  : str_equal(stages->target.name, target->name));
    if (is_same && stages->passes.count)
        return true;
    if (!shares_passes)
        stepper_reset(stepper);
    stages_free(stages);
    *stages = (Stages){host, *target, graph};
    stepper->records++;
    stepper->hook_changes = host->hooks.changes;
    if (!stages_record(stages, d))
        return false;
    stepper_go_to_end_of(stepper, stepper->place.pass);
    return true;
}

static Place end_of(const Stepper *stepper, int pass) {
    return (Place){pass, stages_rewrites_through(&stepper->stages, pass)};
}

void stepper_go_to_rewrite(Stepper *stepper, int number) {
    int pass = number > 0 ? (int)stepper->stages.log.items[number - 1].pass : BEFORE_ALL_PASSES;
    stepper->place = (Place){pass, number};
    stepper->previous = (Place){pass, number > 0 ? number - 1 : 0};
}

void stepper_go_to_end_of(Stepper *stepper, int pass) {
    stepper->place = end_of(stepper, pass);
    stepper->previous = end_of(stepper, pass > BEFORE_ALL_PASSES ? pass - 1 : pass);
}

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

/* Names make most lines unique, and passes keep the order of lines, so anchoring on lines that
 * occur once on each side finds the difference in linear time. */
static void print_changes(Text *out, const char *before, const char *after) {
    ScopedArena arena = {0};
    Map sightings = {0};
    Lines sides[2];
    sides[0] = split_lines(&arena, before, &sightings, 0);
    sides[1] = split_lines(&arena, after, &sightings, 1);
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
}

bool stepper_changes(const Stepper *stepper, Text *out, Diag *d) {
    ScopedText before = {0}, after = {0};
    bool ok = stages_list(&stepper->stages, stepper->previous, NULL, &before, d) &&
              stages_list(&stepper->stages, stepper->place, NULL, &after, d);
    if (ok)
        print_changes(out, text_str(&before), text_str(&after));
    return ok;
}

void stepper_describe_rewrite(const Stepper *stepper, int number, Text *out) {
    const Rewrite *rewrite = &stepper->stages.log.items[number - 1];
    text_printf(out, "#%d %s: %s on %s", number, stepper->stages.passes.items[rewrite->pass].name,
                rewrite->rule, rewrite->subject);
    if (rewrite->source && rewrite->source->origin.file) {
        text_puts(out, " at ");
        text_puts_lines(out, rewrite->source->origin.file);
        text_printf(out, ":%d", rewrite->source->origin.line);
    }
    text_puts(out, "\n");
}

void stepper_describe(const Stepper *stepper, Text *out) {
    Place place = stepper->place;
    if (place.pass == BEFORE_ALL_PASSES) {
        text_puts(out, "At the source graph.\n");
    } else if (stepper->previous.pass == place.pass) {
        stepper_describe_rewrite(stepper, place.rewrites, out);
    } else {
        int count = place.rewrites - stepper->previous.rewrites;
        text_printf(out, "After %s: %d rewrite%s", stepper->stages.passes.items[place.pass].name,
                    count, plural(count));
        if (place.pass >= stepper->stages.first_kernel_pass)
            text_printf(out, ", %d kernel%s", stepper->stages.kernels.count,
                        plural(stepper->stages.kernels.count));
        text_puts(out, ".\n");
    }
}
