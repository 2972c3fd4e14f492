/* tensor.h: dense row-major arrays, shared by counting references.
 * Fill a tensor right after making it; once shared, it never changes.
 * A lent tensor lies in another process. The functions here fetch it when they need its elements,
 * and note a mishap if they cannot and have no Diag. Other code fetches before it uses `bytes`. */
#pragma once
#include "base/file.h"
#include "base/wire.h"
#include "tensor/layout.h"
#include "tensor/number.h"

typedef struct Lender Lender; /* loan.h */

typedef struct Tensor {
    DType dtype;
    int rank;
    int64_t shape[MAX_RANK];
    int64_t count;
    char *bytes;      /* NULL until a lent tensor has been fetched */
    Mapping *mapping; /* owns the bytes when they lie in a file */
    int references;
    Lender *lender;          /* NULL for an ordinary tensor */
    uint64_t address;        /* in the lender's process */
    int device;              /* of that address: -1 for the host, else the CUDA ordinal */
    int loan;                /* its place among the lender's */
    struct Picking *picking; /* of a tensor that is gathered from another when it is fetched */
} Tensor;

/* Zeroed. NULL when the shape is invalid or does not fit in memory. */
Tensor *tensor_new(DType dtype, int rank, const int64_t *shape, Diag *d);
/* Over the bytes of a file from `offset` on. NULL when the file is too short. */
Tensor *tensor_in_file(DType dtype, int rank, const int64_t *shape, Mapping *file, size_t offset,
                       Diag *d);
Tensor *tensor_without_bytes(DType dtype, int rank, const int64_t *shape, Diag *d);
Tensor *tensor_share(Tensor *tensor); /* accepts NULL */
void tensor_release(Tensor *tensor);  /* accepts NULL */
DEFINE_POINTER_RELEASE(Tensor, tensor_release)
#define ScopedTensor RELEASED_BY(tensor_release_at) Tensor

/* Makes `bytes` valid, as they always are in an ordinary tensor. For the main thread only. */
bool tensor_fetch(const Tensor *tensor, Diag *d);
bool tensor_fetch_or_note(const Tensor *tensor); /* the same, where a failure is a mishap */
/* Fetches it for good, so that it outlasts the loan and a fork can read it. */
bool tensor_keep(Tensor *tensor, Diag *d);
/* Gives back the memory of bytes that lie in a file, until they are next read; or drops the fetched
 * copy of a tensor that is still lent, which then needs another fetch. */
void tensor_page_out(const Tensor *tensor);

size_t tensor_byte_count(const Tensor *tensor);
Number tensor_get(const Tensor *tensor, int64_t index);
void tensor_set(Tensor *tensor, int64_t index, Number number);
Layout tensor_layout(const Tensor *tensor);
bool tensor_same_type(const Tensor *a, const Tensor *b);
bool tensor_same_bits(const Tensor *a, const Tensor *b); /* but every NaN equals every other */

/* The elements that `layout` picks from `storage`, which is read as flat. May share `storage`. */
Tensor *tensor_gather(Tensor *storage, const Layout *layout, Diag *d);
/* The same without reading `storage`: the result has no bytes until it is fetched. */
Tensor *tensor_gather_later(Tensor *storage, const Layout *layout, Diag *d);
/* The reverse: writes `elements` to the places that `layout` picks. */
void tensor_scatter(Tensor *storage, const Layout *layout, const Tensor *elements);

/* The numbers in a packed tensor of rank 1 or more, whose last dim becomes twice as long. */
Tensor *tensor_unpack(const Tensor *packed, Diag *d);

void tensor_print_type(Text *out, const Tensor *tensor);                          /* f32[2, 3] */
void tensor_print_index(Text *out, int rank, const int64_t *shape, int64_t flat); /* [1, 2] */
void tensor_print_literal(Text *out, const Tensor *tensor); /* nested lists on one line */

void tensor_send(Wire *wire, const Tensor *tensor); /* may be NULL */
Tensor *tensor_receive(Wire *wire, Diag *d);        /* breaks the wire on failure */
