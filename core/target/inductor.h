/* inductor.h: the abilities of the inductor target, beyond running a graph. See TargetKind. */
#pragma once
#include "target/stages.h"

bool inductor_generate(Host *host, const Target *target, Graph *graph, Text *code, Diag *d);
bool inductor_record_stages(Host *host, const Target *target, Graph *graph, Stages *stages,
                            Diag *d);
Tensor *inductor_stage_value(Host *host, const Target *target, Graph *graph, int rewrites,
                             const char *name, Diag *d);
bool inductor_list_layers(Host *host, const Target *target, Graph *graph, Layers *layers, Diag *d);
bool inductor_spell_switch(Host *host, const Target *target, const Switch *off, Text *setting,
                           Diag *d);
