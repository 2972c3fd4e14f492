/* nvrtc.h: CUDA text to machine code or PTX. NVRTC may initialise CUDA, after which no forked child
 * can use a GPU, so call this only in a worker or a fork. */
#pragma once
#include "base/diag.h"
#include "base/text.h"

bool nvrtc_open(int *version, Diag *d);       /* 1300 is 13.0 */
bool nvrtc_serves(int architecture, Diag *d); /* once it is open; false for a GPU that is too old */
/* `architecture` is 90 for sm_90, and gives a cubin; 0 gives PTX. If the text does not compile,
 * this still succeeds, with `code` empty and the reasons in `log`. `path` is for debuggers. */
bool nvrtc_compile(const char *source, const char *path, int architecture, bool for_debugger,
                   Text *code, Text *log, Diag *d);
