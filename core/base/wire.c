#include "base/wire.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static bool should_retry(ssize_t result) {
    return result < 0 && errno == EINTR && !interrupt_pending();
}

static void send_all(Wire *wire, const char *bytes, size_t length) {
    while (length > 0 && !wire->broken) {
        ssize_t sent = send(wire->fd, bytes, length, MSG_NOSIGNAL);
        if (sent > 0) {
            bytes += sent;
            length -= (size_t)sent;
        } else if (!should_retry(sent)) {
            if (sent < 0 && errno == EFAULT) /* a mapped file has shrunk: let SIGBUS tell which */
                (void)((const volatile char *)bytes)[length - 1];
            wire->broken = true;
        }
    }
}

bool wire_flush(Wire *wire) {
    send_all(wire, wire->outgoing, wire->unsent);
    wire->unsent = 0;
    return !wire->broken;
}

void wire_put(Wire *wire, const void *bytes, size_t length) {
    if (length > sizeof wire->outgoing - wire->unsent)
        wire_flush(wire);
    if (length > sizeof wire->outgoing) {
        send_all(wire, bytes, length);
    } else if (length > 0) {
        memcpy(wire->outgoing + wire->unsent, bytes, length);
        wire->unsent += length;
    }
}

void wire_put_int(Wire *wire, int64_t number) {
    wire_put(wire, &number, sizeof number);
}

void wire_put_string(Wire *wire, const char *string) {
    size_t length = string ? strlen(string) : 0;
    wire_put_int(wire, string ? (int64_t)length : -1);
    wire_put(wire, string, length);
}

void wire_put_diag(Wire *wire, const Diag *d) {
    wire_put_int(wire, d->failure);
    wire_put_string(wire, d->failure ? d->message : NULL);
}

static size_t receive_some(Wire *wire, char *bytes, size_t capacity) {
    ssize_t got;
    do
        got = read(wire->fd, bytes, capacity);
    while (should_retry(got));
    wire->broken = got <= 0;
    return got > 0 ? (size_t)got : 0;
}

void wire_get(Wire *wire, void *bytes, size_t length) {
    char *next = bytes;
    while (length > 0 && !wire->broken) {
        size_t got = wire->read_end - wire->read_at;
        if (got > 0) {
            got = got < length ? got : length;
            memcpy(next, wire->incoming + wire->read_at, got);
            wire->read_at += got;
        } else if (length >= sizeof wire->incoming) {
            got = receive_some(wire, next, length);
        } else {
            wire->read_at = 0;
            wire->read_end = receive_some(wire, wire->incoming, sizeof wire->incoming);
        }
        next += got;
        length -= got;
    }
    if (length > 0)
        memset(next, 0, length);
}

int64_t wire_get_int(Wire *wire) {
    int64_t number = 0;
    wire_get(wire, &number, sizeof number);
    return wire->broken ? 0 : number;
}

char *wire_get_string(Wire *wire, Arena *arena) {
    int64_t length = wire_get_int(wire);
    if (length > INT32_MAX)
        wire->broken = true;
    if (length < 0 || wire->broken)
        return NULL;
    char *string = arena_alloc(arena, (size_t)length + 1, 1);
    wire_get(wire, string, (size_t)length);
    return string;
}

bool wire_get_diag(Wire *wire, Diag *d) {
    ScopedArena scratch = {0};
    Failure failure = (Failure)wire_get_int(wire);
    const char *message = wire_get_string(wire, &scratch);
    if (failure)
        diag_fail_as(d, failure, "%s", message ? message : "");
    return failure == FAIL_NONE;
}

bool wire_has_input(const Wire *wire) {
    return wire->read_at < wire->read_end;
}
