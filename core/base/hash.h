/* hash.h: non-cryptographic hashes, for maps and for naming cached files. */
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef struct Digest {
    char hex[33];
} Digest;

uint64_t hash_bytes(const void *bytes, size_t length, uint64_t seed);
Digest hash_digest(const void *bytes, size_t length);
