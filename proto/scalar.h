// The element types of arguments. Device code includes this too.
#pragma once

enum scalar {
    SCALAR_I8,
    SCALAR_I16,
    SCALAR_I32,
    SCALAR_I64,
    SCALAR_U8,
    SCALAR_U16,
    SCALAR_U32,
    SCALAR_U64,
    SCALAR_F16,
    SCALAR_BF16,
    SCALAR_F32,
    SCALAR_F64,
};

#ifdef __CUDACC__
#define ANYWHERE static inline __host__ __device__
#else
#define ANYWHERE static inline
#endif

ANYWHERE unsigned scalar_size(enum scalar type) {
    return type <= SCALAR_U64 ? 1U << (type & 3) : type <= SCALAR_BF16 ? 2 : 4U << (type & 1);
}

ANYWHERE int scalar_is_float(enum scalar type) {
    return type >= SCALAR_F16;
}

ANYWHERE int scalar_is_signed(enum scalar type) {
    return type <= SCALAR_I64;
}
