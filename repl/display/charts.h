/* charts.h: histograms and heat maps for the terminal. */
#pragma once
#include "judge/heat.h"
#include "judge/stats.h"

void chart_stats(Text *out, const Stats *stats);
/* With colours, a line holds two rows of cells; without, one, in characters of rising weight. */
void chart_heat(Text *out, const Heat *heat, int columns);
