/* reply.h: the messages between tgdb and Python. Each is a JSON object, and then tensors.
 * scripts/python/tgdb/bridge/channel.py is the other end. */
#pragma once
#include "base/json.h"
#include "target/recording.h"

typedef struct Reply {
    json_t *header; /* NULL when the process died or hung; `crash` then says how */
    Tensor **tensors;
    int count;
    Crash crash;
} Reply;

void message_send(Wire *wire, const json_t *header, Tensor *const *tensors, int count);
/* Fills a zeroed `reply`, which needs reply_free even if the wire has broken. */
bool message_receive(Wire *wire, Reply *reply, Diag *d);
void reply_free(Reply *reply);
const char *reply_text(const Reply *reply, const char *key); /* NULL when absent */
const char *json_copy_text(Arena *arena, const json_t *object, const char *key); /* likewise */

/* Gives a zeroed `run` the crash of a sender that has raised or died, if it has. */
bool reply_has_crashed(const Reply *reply, const Graph *graph, Recording *run);

/* Fills a zeroed `run` with one call of `graph`, or with its crash. The header's `tensors` says
 * what each tensor is, in any order, with the graph's value ids:
 *   {output: place, owner?}            every output must be there; see Recording for `owner`
 *   {value: id, kernel?, FLAG?}        just after its line, with is_guessed, has_passed or
 *                                      is_read_as_stored. A second entry adds only its kernel
 *   {final: id, is_stray?}             an input storage's last contents
 * The header may also have `nearly_stored` (ids), `varies`, `unchecked`, `rules`, `product_error`,
 * `lacks_cudnn`, `flushes_subnormals`, `has_rough_functions`, `kernel_of` (by name),
 * `is_read_as_stored`, `shows_all_stored` and `has_own_draws`. */
bool reply_to_recording(const Reply *reply, const Graph *graph, Recording *run, Diag *d);
