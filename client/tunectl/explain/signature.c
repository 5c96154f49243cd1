#include "client/tunectl/explain/signature.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/tunectl/explain/declarations.h"
#include "core/alloc.h"
#include "core/image/name.h"

static const struct {
    const char *name;
    enum scalar type;
} types[] = {
    {"char", SCALAR_I8},       {"short", SCALAR_I16},        {"int", SCALAR_I32},
    {"long", SCALAR_I64},      {"longlong", SCALAR_I64},     {"uchar", SCALAR_U8},
    {"ushort", SCALAR_U16},    {"uint", SCALAR_U32},         {"ulong", SCALAR_U64},
    {"ulonglong", SCALAR_U64}, {"int8_t", SCALAR_I8},        {"int16_t", SCALAR_I16},
    {"int32_t", SCALAR_I32},   {"int64_t", SCALAR_I64},      {"uint8_t", SCALAR_U8},
    {"uint16_t", SCALAR_U16},  {"uint32_t", SCALAR_U32},     {"uint64_t", SCALAR_U64},
    {"size_t", SCALAR_U64},    {"ptrdiff_t", SCALAR_I64},    {"bool", SCALAR_U8},
    {"float", SCALAR_F32},     {"double", SCALAR_F64},       {"half", SCALAR_F16},
    {"__half", SCALAR_F16},    {"nv_bfloat16", SCALAR_BF16}, {"__nv_bfloat16", SCALAR_BF16},
};

// CUDA spells these with their lanes in the middle.
static const struct {
    const char *name;
    enum scalar type;
    unsigned lanes;
} fp8_types[] = {
    {"__nv_fp8_e4m3", SCALAR_F8E4M3, 1},   {"__nv_fp8_e5m2", SCALAR_F8E5M2, 1},
    {"__nv_fp8x2_e4m3", SCALAR_F8E4M3, 2}, {"__nv_fp8x2_e5m2", SCALAR_F8E5M2, 2},
    {"__nv_fp8x4_e4m3", SCALAR_F8E4M3, 4}, {"__nv_fp8x4_e5m2", SCALAR_F8E5M2, 4},
};

// Also takes a vector type, such as float4. An "int" after "long" or "short" changes nothing.
static bool read_type_word(const char *word, struct signature_param *param) {
    size_t length = word_length(word);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        size_t stem = strlen(types[i].name);
        bool vector = length == stem + 1 && word[stem] >= '1' && word[stem] <= '4';
        if ((length != stem && !vector) || strncmp(word, types[i].name, stem) != 0)
            continue;
        if (param->guessed || !word_is(word, "int"))
            param->type = types[i].type;
        param->lanes = vector ? (unsigned)(word[stem] - '0') : 1;
        param->boolean = word_is(word, "bool");
        param->guessed = false;
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(fp8_types); i++)
        if (word_is(word, fp8_types[i].name)) {
            param->type = fp8_types[i].type;
            param->lanes = fp8_types[i].lanes;
            param->guessed = false;
            return true;
        }
    return false;
}

// Reads "const float *__restrict__ x", and returns the comma or parenthesis after it.
static const char *read_param(const char *at, struct signature_param *param) {
    *param = (struct signature_param){.type = SCALAR_I32, .lanes = 1, .guessed = true};
    bool is_unsigned = false, has_type = false, defaulted = false;
    int stars = 0;
    for (int depth = 0; *at && (depth > 0 || (*at != ',' && *at != ')'));) {
        size_t length = word_length(at);
        bool counts = depth == 0 && !defaulted;
        stars += counts && (*at == '*' || *at == '[' || *at == '&');
        defaulted |= counts && *at == '=';
        depth += (strchr("<([", *at) != NULL) - (strchr(">)]", *at) != NULL);
        if (!length || !counts || strncmp(at + length, "::", 2) == 0 || word_is(at, "struct") ||
            word_is(at, "volatile") || strncmp(at, "__restrict", 10) == 0 ||
            word_is(at, "__grid_constant__")) {
            // Says nothing about the type or the name.
        } else if (word_is(at, "const")) {
            param->constant |= !stars;
        } else if (word_is(at, "unsigned") || word_is(at, "signed")) {
            is_unsigned = word_is(at, "unsigned");
            param->guessed = false;
            has_type = true;
        } else if (read_type_word(at, param) || !has_type) {
            param->tensor_map = word_is(at, "CUtensorMap") || word_is(at, "CUtensorMap_st");
            has_type = true;
        } else {
            snprintf(param->name, sizeof param->name, "%.*s", (int)length, at);
        }
        at += length ? length : 1;
    }
    if (is_unsigned && scalar_is_signed(param->type))
        param->type += SCALAR_U8 - SCALAR_I8;
    param->pointer = stars > 0;
    param->guessed |= stars > 1;
    return at;
}

// `list` is at the opening parenthesis. NULL unless it has exactly `count` parameters.
static struct signature_param *read_list(const char *list, size_t count) {
    struct signature_param *params = must_calloc(count, sizeof *params);
    size_t found = 0;
    for (; list && found < count && (*list == '(' || *list == ','); found++)
        list = read_param(list + 1, &params[found]);
    if (list && found == count && *list == ')')
        return params;
    free(params);
    return NULL;
}

static struct signature_param *read_source(const struct kernel *kernel, const char *source) {
    char *text = without_comments(source), *plain = name_plain(kernel->name);
    char *name = name_bare(plain);
    struct signature_param *params = NULL;
    for (const char *at = text; *name && (at = declared_kernel(at, name));) {
        struct signature_param *found = read_list(at, kernel->param_count);
        if (!found)
            continue;
        free(params); // a definition comes after its prototypes, and names every parameter
        params = found;
    }
    free(name);
    free(plain);
    free(text);
    return params;
}

static struct signature_param *read_symbol(const struct kernel *kernel) {
    char *whole = name_signature(kernel->name), *plain = name_plain(kernel->name);
    size_t start = strlen(plain);
    struct signature_param *params =
        read_list(start < strlen(whole) ? whole + start : NULL, kernel->param_count);
    free(plain);
    free(whole);
    return params;
}

// Makes the type agree with the size that the kernel takes.
static void settle(struct signature_param *param, struct kernel_param actual) {
    static const enum scalar by_size[] = {
        [1] = SCALAR_I8, [2] = SCALAR_I16, [4] = SCALAR_I32, [8] = SCALAR_I64};
    param->size = actual.size;
    param->pointer &= actual.size == 8;
    if (param->pointer) {
        param->type = param->guessed ? SCALAR_F32 : param->type;
    } else if (param->guessed || scalar_size(param->type) * param->lanes != actual.size) {
        bool number = actual.size == 1 || actual.size == 2 || actual.size == 4 || actual.size == 8;
        param->guessed = true;
        param->boolean = false;
        param->lanes = 1;
        param->opaque = !number;
        param->type = actual.real && actual.size == 8   ? SCALAR_F64
                      : actual.real && actual.size == 4 ? SCALAR_F32
                      : number                          ? by_size[actual.size]
                      : actual.size % 4 == 0            ? SCALAR_U32
                                                        : SCALAR_U8;
    }
}

struct kernel_signature signature_read(const struct kernel *kernel, const char *source) {
    struct kernel_signature signature = {.count = kernel->param_count};
    struct signature_param *named = read_source(kernel, source);
    struct signature_param *typed = read_symbol(kernel);
    signature.params = must_calloc(signature.count, sizeof *signature.params);
    for (size_t i = 0; i < signature.count; i++) {
        struct signature_param *param = &signature.params[i];
        struct kernel_param actual = kernel->params[i];
        *param = (struct signature_param){.lanes = 1, .guessed = true, .pointer = !actual.real};
        if (typed || named)
            *param = typed ? typed[i] : named[i];
        param->nameless = !named || !*named[i].name;
        if (!param->nameless)
            memcpy(param->name, named[i].name, sizeof param->name);
        else
            snprintf(param->name, sizeof param->name, "arg%zu", i);
        settle(param, actual);
    }
    free(named);
    free(typed);
    return signature;
}

struct signature_param signature_of_constant(const char *name, size_t size, const char *source) {
    char *text = without_comments(source), *bare = name_bare(name);
    struct signature_param param = {.guessed = true};
    bool is_pointer = false;
    const char *declaration = declared_constant(text, bare, &is_pointer);
    if (declaration) {
        char *type = must(strndup(declaration, strcspn(declaration, "*[=;")));
        read_param(type, &param);
        free(type);
    }
    if (param.guessed || is_pointer || size % (scalar_size(param.type) * param.lanes))
        param = (struct signature_param){
            .type = size % 4 ? SCALAR_U8 : SCALAR_U32, .lanes = 1, .opaque = true, .guessed = true};
    param.size = (unsigned)size;
    param.pointer = param.opaque || size != scalar_size(param.type) * param.lanes;
    snprintf(param.name, sizeof param.name, "%s", bare);
    free(bare);
    free(text);
    return param;
}
