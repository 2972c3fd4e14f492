/* tensor.h: dense row-major arrays on the host, shared by counting references.
 * Fill a tensor right after making it; once shared, it never changes. */
#pragma once
#include "base/file.h"
#include "base/wire.h"
#include "tensor/layout.h"
#include "tensor/number.h"

typedef struct Tensor {
    DType dtype;
    int rank;
    int64_t shape[MAX_RANK];
    int64_t count;
    char *bytes;
    Mapping *mapping; /* owns the bytes when they lie in a file */
    int references;
} Tensor;

/* Zeroed. NULL when the shape is invalid or does not fit in memory. */
Tensor *tensor_new(DType dtype, int rank, const int64_t *shape, Diag *d);
/* Over the bytes of a file from `offset` on. NULL when the file is too short. */
Tensor *tensor_in_file(DType dtype, int rank, const int64_t *shape, Mapping *file, size_t offset,
                       Diag *d);
Tensor *tensor_share(Tensor *tensor); /* accepts NULL */
void tensor_release(Tensor *tensor);  /* accepts NULL */
DEFINE_POINTER_RELEASE(Tensor, tensor_release)
#define ScopedTensor RELEASED_BY(tensor_release_at) Tensor

/* If its bytes lie in a file, gives their memory back until they are next read. */
void tensor_page_out(const Tensor *tensor);

size_t tensor_byte_count(const Tensor *tensor);
Number tensor_get(const Tensor *tensor, int64_t index);
void tensor_set(Tensor *tensor, int64_t index, Number number);
Layout tensor_layout(const Tensor *tensor);
bool tensor_same_type(const Tensor *a, const Tensor *b);
bool tensor_same_bits(const Tensor *a, const Tensor *b); /* but every NaN equals every other */

/* The elements that `layout` picks from `storage`, which is read as flat. May share `storage`. */
Tensor *tensor_gather(Tensor *storage, const Layout *layout, Diag *d);
/* The reverse: writes `elements` to the places that `layout` picks. */
void tensor_scatter(Tensor *storage, const Layout *layout, const Tensor *elements);

void tensor_print_type(Text *out, const Tensor *tensor);                          /* f32[2, 3] */
void tensor_print_index(Text *out, int rank, const int64_t *shape, int64_t flat); /* [1, 2] */
void tensor_print_literal(Text *out, const Tensor *tensor); /* nested lists on one line */

void tensor_send(Wire *wire, const Tensor *tensor); /* may be NULL */
Tensor *tensor_receive(Wire *wire, Diag *d);        /* breaks the wire on failure */
