#include "tensor/loan.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct Lender {
    Wire *wire;
    pid_t borrower; /* a fork shares the socket, and must stay off it */
    Arena arena;
    VEC(Tensor *) loans; /* each knows its place here */
};

Lender *lender_new(Wire *wire) {
    Lender *lender = mem_alloc(sizeof *lender);
    *lender = (Lender){wire, getpid()};
    return lender;
}

void lender_free(Lender *lender) {
    if (!lender)
        return;
    lender_end_loans(lender);
    arena_release(&lender->arena);
    free(lender);
}

Tensor *tensor_lent(DType dtype, int rank, const int64_t *shape, Lender *lender, uint64_t address,
                    int device, Diag *d) {
    Tensor *tensor = tensor_without_bytes(dtype, rank, shape, d);
    if (!tensor)
        return NULL;
    tensor->lender = lender;
    tensor->address = address;
    tensor->device = device;
    tensor->loan = lender->loans.count;
    VEC_PUSH(&lender->arena, lender->loans, tensor);
    return tensor;
}

void loan_end(Tensor *tensor) {
    Lender *lender = tensor->lender;
    Tensor *last = lender->loans.items[--lender->loans.count];
    last->loan = tensor->loan;
    lender->loans.items[last->loan] = last;
    tensor->lender = NULL;
    tensor->address = 0;
    tensor->device = -1;
}

void lender_end_loans(Lender *lender) {
    while (lender->loans.count > 0)
        loan_end(VEC_LAST(lender->loans));
}

static void skip_bytes(Wire *wire, int64_t count) {
    char unwanted[4096];
    for (; count > 0 && !wire->broken; count -= (int64_t)sizeof unwanted)
        wire_get(wire, unwanted,
                 count < (int64_t)sizeof unwanted ? (size_t)count : sizeof unwanted);
}

/* The verb's length is negative, which tells a request from the message that ends the loans. A
 * reply starts with its size, which this gives; or with -1, and the words of an exception. */
static int64_t send_request(Lender *lender, const char *verb, const void *request, size_t size,
                            Diag *d) {
    if (lender->borrower != getpid()) {
        diag_fail_as(d, FAIL_INTERNAL, "a worker cannot reach the program's tensors");
        return -1;
    }
    ScopedArena arena = {0};
    Wire *wire = lender->wire;
    wire_put_int(wire, -(int64_t)strlen(verb));
    wire_put(wire, verb, strlen(verb));
    wire_put_int(wire, (int64_t)size);
    wire_put(wire, request, size);
    wire_flush(wire);
    int64_t reply_size = wire_get_int(wire);
    const char *error = reply_size < 0 ? wire_get_string(wire, &arena) : NULL;
    if (reply_size < 0 && !wire->broken)
        diag_fail_as(d, FAIL_UNAVAILABLE, "the program fails tgdb's request '%s': %s", verb,
                     error ? error : "");
    return reply_size;
}

static bool is_connected(const Lender *lender, Diag *d) {
    return !lender->wire->broken ||
           (interrupt_check(d) &&
            diag_fail_as(d, FAIL_UNAVAILABLE, "the program ended while its call was judged"));
}

bool lender_ask(Lender *lender, const char *verb, const void *request, size_t request_size,
                void *reply, size_t reply_size, Diag *d) {
    int64_t size = send_request(lender, verb, request, request_size, d);
    if (size == (int64_t)reply_size)
        wire_get(lender->wire, reply, reply_size);
    else
        skip_bytes(lender->wire, size);
    return is_connected(lender, d) && size >= 0 &&
           (size == (int64_t)reply_size ||
            diag_fail_as(d, FAIL_INTERNAL, "the reply to '%s' has %lld bytes, not %zu", verb,
                         (long long)size, reply_size));
}

char *lender_ask_for_text(Lender *lender, const char *verb, Diag *d) {
    int64_t size = send_request(lender, verb, "", 0, d);
    char *text = size >= 0 && !lender->wire->broken ? mem_alloc((size_t)size + 1) : NULL;
    if (text)
        wire_get(lender->wire, text, (size_t)size);
    if (is_connected(lender, d))
        return text;
    free(text);
    return NULL;
}

bool loan_read(const Tensor *tensor, void *bytes, Diag *d) {
    size_t size = tensor_byte_count(tensor);
    int64_t request[] = {(int64_t)tensor->address, (int64_t)size, tensor->device};
    return lender_ask(tensor->lender, "read", request, sizeof request, bytes, size, d);
}
