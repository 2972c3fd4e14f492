/* lent.h: the tensors that come with a running program's message, which only says where they lie.
 * scripts/python/tgdb/live/link.py is the other end. */
#pragma once
#include "target/python/reply.h"
#include "tensor/loan.h"

/* From the header's `lent`: [dtype, shape, address, device] for each. */
bool reply_borrow_tensors(Reply *reply, Lender *lender, Diag *d);
/* Of a process that has died, from the file that the header's `data` names. That lists [dtype,
 * shape, offset, path] for each. If any cannot be read, the reply gets none. */
void reply_map_tensors(Reply *reply);
