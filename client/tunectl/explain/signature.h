// A kernel's parameters in a request's terms. Sizes come from the image, types from the mangled
// name or else the source, and names from the source. Whatever none of these tells is a guess.
#pragma once

#include "core/image/image.h"
#include "proto/scalar.h"

struct signature_param {
    char name[64];
    enum scalar type; // of the value, or of what it points to
    unsigned lanes;   // 4 for a float4
    unsigned size;
    bool pointer, constant, boolean;
    bool opaque;  // passed by value, and neither a number nor a vector
    bool guessed; // its type
    bool nameless, tensor_map;
};

struct kernel_signature {
    struct signature_param *params; // the caller frees them
    size_t count;
};

// `source` is "" for an image.
struct kernel_signature signature_read(const struct kernel *kernel, const char *source);
// A __constant__ variable of this size. One that is no single number or vector counts as a
// `pointer`, and one of an unknown type is `opaque` too.
struct signature_param signature_of_constant(const char *name, size_t size, const char *source);
