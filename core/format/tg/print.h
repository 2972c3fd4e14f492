/* print.h: the printer, for those who decide where stored data goes. */
#pragma once
#include "format/tg/tg.h"

/* Prints a reference to the data and returns true, or returns false to have it inline. */
typedef bool DataPlacer(Text *out, const Data *data, const char *name, void *context);

void tg_print_placing(Text *out, const Graph *graph, TgStyle style, DataPlacer *place,
                      void *context);
