/* inquiry.h: the abilities of a TargetKind, for each that lives in Python. */
#pragma once
#include "target/stages.h"

bool inquire_code(Host *host, const Target *target, Graph *graph, Text *code, Diag *d);
bool inquire_stages(Host *host, const Target *target, Graph *graph, Stages *stages, Diag *d);
Tensor *inquire_stage_value(Host *host, const Target *target, Graph *graph, int rewrites,
                            const char *name, Diag *d);
bool inquire_layers(Host *host, const Target *target, Graph *graph, Layers *layers, Diag *d);
bool inquire_setting(Host *host, const Target *target, const Switch *off, Text *setting, Diag *d);
bool inquire_version(Host *host, const Target *target, Text *found, Diag *d);
