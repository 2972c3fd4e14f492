/* loan.h: a process that holds tensors for this one, and serves requests while it waits for an
 * answer. scripts/python/tgdb/live/link.py is the other end. All of it is for the main thread. */
#pragma once
#include "tensor/tensor.h"

/* `wire` is borrowed. A lender lasts as long as its process is connected, over many loans. */
Lender *lender_new(Wire *wire);
void lender_free(Lender *lender); /* ends its loans; accepts NULL */

/* Over memory of the lender's, which must stay as it is until the loans end. */
Tensor *tensor_lent(DType dtype, int rank, const int64_t *shape, Lender *lender, uint64_t address,
                    int device, Diag *d);
/* Comes before the process goes on. A tensor that has been fetched becomes an ordinary one. Any
 * other keeps its type, and every later fetch of it fails. */
void lender_end_loans(Lender *lender);

/* Runs the lender's handler for `verb`, whose reply must have just `reply_size` bytes. */
bool lender_ask(Lender *lender, const char *verb, const void *request, size_t request_size,
                void *reply, size_t reply_size, Diag *d);
char *lender_ask_for_text(Lender *lender, const char *verb, Diag *d); /* the caller's, or NULL */

/* For tensor.c. */
bool loan_read(const Tensor *tensor, void *bytes, Diag *d);
void loan_end(Tensor *tensor);
