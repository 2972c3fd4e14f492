/* black_box.h: the verdict on a kernel that shows only its results, and may use another algorithm.
 *
 * The graph says with tg.may_err where such a kernel may round. In f16 and bf16 the worst case of
 * that is too wide to tell much, so the results are also held against the reference's spread. */
#pragma once
#include "base/json.h"
#include "judge/judge.h"

/* The JSON of `diff`, or NULL on failure. A bug also has the place of the wrong `result`, and
 * `is_certain`: false if it is within the worst case, and so rests on statistics. */
json_t *black_box_judge(Host *host, Recording *run, Diag *d);
