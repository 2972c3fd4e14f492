/* untidy.h: text as people save and paste it. Every line keeps its number. */
#pragma once
#include "base/diag.h"
#include "base/text.h"

/* To UTF-8 with plain line feeds, from UTF-16 too, and without a byte-order mark. */
bool untidy_decode(Text *text, const char *path, Diag *d);
/* Outside strings, typographic spaces, quotes and minus signs become plain ones. Takes off the
 * `>` of a quoted reply, and a terminal's colours. */
void untidy_straighten(Text *text);
/* How many Markdown blocks have a line that starts with `word`. NULL is any block. */
int untidy_count_blocks(const Text *text, const char *word);
/* Blanks all but one of those, counted from 1. */
void untidy_keep_block(Text *text, const char *word, int number);
