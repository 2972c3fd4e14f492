/* localise.h: looking inside kernels, by running again with the values fused into them stored. */
#pragma once
#include "judge/judge.h"

/* The ops between what the run showed and its wrong value, on the numbers that they got. NULL
 * unless that value was stored by a kernel. */
Graph *kernel_alone(Host *host, const Assessment *a);
/* Moves a finding to the first value in its kernel that is wrong. */
bool localise(Host *host, Graph *graph, Assessment *a, Diag *d);
/* A kernel's bound is that of all its ops together, and one op's own may be far tighter. So where a
 * result passes but is unusually far off, each op is judged alone, and may turn out to be a bug. */
bool probe_suspects(Host *host, Graph *graph, Assessment *a, Diag *d);
