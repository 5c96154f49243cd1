// NumPy's .npy files, versions 1 to 3.
#pragma once

#include <stdint.h>

#include "proto/error.h"
#include "proto/scalar.h"

#define NPY_MAX_HEADER 65536

struct npy {
    char descr[16]; // such as "<f4"
    enum scalar type;
    unsigned lanes; // 2 for complex numbers
    bool big_endian;
    uint64_t count; // of scalars
    size_t data_offset;
};

bool npy_has_magic(const char *data, size_t size);
// Needs no more of the file than its header.
bool npy_parse(const char *data, size_t size, struct npy *npy, struct error *error);
// Turns the elements little-endian, in place.
void npy_fix_byte_order(const struct npy *npy, char *elements);
