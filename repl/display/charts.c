#include "repl/display/charts.h"

#include "repl/display/colour.h"
#include <inttypes.h>
#include <math.h>

enum { LONGEST_BAR = 40, LEVELS = 8, MOST_ZOOM = 4, NAN_COLOUR = 201, INFINITY_COLOUR = 46 };

static void chart_bins(Text *out, const Stats *stats) {
    int64_t tallest = 1;
    for (int bin = 0; bin < stats->bin_count; bin++)
        tallest = stats->bins[bin] > tallest ? stats->bins[bin] : tallest;
    for (int bin = 0; bin < stats->bin_count; bin++) {
        text_printf(out, "  %10.4g .. %-10.4g %8" PRId64 " %s", stats_edge(stats, bin),
                    stats_edge(stats, bin + 1), stats->bins[bin], colour(CYAN));
        for (int64_t i = 0; i * tallest < stats->bins[bin] * LONGEST_BAR; i++)
            text_puts(out, "#");
        text_printf(out, "%s\n", colour(PLAIN));
    }
}

void chart_stats(Text *out, const Stats *stats) {
    text_printf(
        out,
        "  %" PRId64 " element%s: %s%" PRId64 " NaN, %" PRId64 " infinite%s, %" PRId64 " zero\n",
        stats->count, plural(stats->count), colour(stats->finite < stats->count ? RED : PLAIN),
        stats->nan, stats->infinite, colour(PLAIN), stats->zeros);
    if (stats->finite)
        text_printf(out, "  %smin %.9g, max %.9g, mean %.6g, std %.6g\n",
                    stats->finite < stats->count ? "the rest: " : "", stats->min, stats->max,
                    stats->mean, stats->deviation);
    if (stats->bin_count > 1)
        chart_bins(out, stats);
}

/* From -LEVELS to LEVELS. Only 0 gets 0, so that the least error shows. */
static int level_of(double cell, double largest) {
    return cell == 0 ? 0 : (int)copysign(fmax(1, ceil(fabs(cell) / largest * LEVELS)), cell);
}

static int colour_of(double cell, double largest) {
    static const int ramp[2 * LEVELS + 1] = {159, 123, 45,  39,  33,  26,  19,  17, 234,
                                             52,  88,  124, 160, 202, 208, 214, 226};
    return isnan(cell)   ? NAN_COLOUR
           : isinf(cell) ? INFINITY_COLOUR
                         : ramp[LEVELS + level_of(cell, largest)];
}

static char character_of(double cell, double largest) {
    static const char ramp[] = "WWwwvv,,.:-=+*#%@";
    return isnan(cell) ? 'N' : isinf(cell) ? 'I' : ramp[LEVELS + level_of(cell, largest)];
}

static void draw_swatch(Text *out, double cell, double largest) {
    if (colour_is_on())
        text_printf(out, "\033[48;5;%dm %s", colour_of(cell, largest), colour(PLAIN));
    else
        text_printf(out, "%c", character_of(cell, largest));
}

/* The upper half of a block has one colour, and its background the other. */
static void draw_coloured(Text *out, const Heat *heat, double largest, int zoom) {
    for (int y = 0; y < heat->rows * zoom; y += 2) {
        text_puts(out, "  ");
        for (int x = 0; x < heat->columns * zoom; x++) {
            const double *column = heat->cells + x / zoom;
            text_printf(out, "\033[38;5;%d",
                        colour_of(column[(ptrdiff_t)(y / zoom) * heat->columns], largest));
            if (y + 1 < heat->rows * zoom)
                text_printf(
                    out, ";48;5;%d",
                    colour_of(column[(ptrdiff_t)((y + 1) / zoom) * heat->columns], largest));
            text_puts(out, "m\u2580");
        }
        text_printf(out, "%s\n", colour(PLAIN));
    }
}

static void draw_plain(Text *out, const Heat *heat, double largest) {
    for (int i = 0; i < heat->rows * heat->columns; i++) {
        text_puts(out, i % heat->columns ? "" : "  ");
        draw_swatch(out, heat->cells[i], largest);
        text_puts(out, (i + 1) % heat->columns ? "" : "\n");
    }
}

static void draw_legend(Text *out, const Stats *cells, double largest) {
    bool is_signed = cells->finite && cells->min < 0;
    text_printf(out, "  %.3g ", is_signed ? -largest : 0);
    for (int level = is_signed ? -LEVELS : 0; level <= (largest > 0 ? LEVELS : 0); level++)
        draw_swatch(out, largest / LEVELS * level * (1 - 1e-9), largest);
    text_printf(out, " %.3g", largest);
    for (int is_nan = 0; is_nan < 2; is_nan++) {
        if (is_nan ? cells->nan : cells->infinite) {
            text_puts(out, is_nan ? ", NaN " : ", infinite ");
            draw_swatch(out, is_nan ? NAN : INFINITY, largest);
        }
    }
}

void chart_heat(Text *out, const Heat *heat, int columns) {
    Stats cells = stats_of(
        &(Tensor){F64, .count = (int64_t)heat->rows * heat->columns, .bytes = (char *)heat->cells});
    double largest = cells.finite ? fmax(fabs(cells.min), fabs(cells.max)) : 0;
    int zoom = 1;
    while (zoom < MOST_ZOOM && 2 * zoom * heat->columns <= columns &&
           2 * zoom * heat->rows <= columns / 2)
        zoom *= 2;
    if (colour_is_on())
        draw_coloured(out, heat, largest, zoom);
    else
        draw_plain(out, heat, largest);
    draw_legend(out, &cells, largest);
    if (heat->block_rows * heat->block_columns > 1)
        text_printf(out, "; a cell is the largest of %" PRId64 " x %" PRId64, heat->block_rows,
                    heat->block_columns);
    text_puts(out, "\n");
}
