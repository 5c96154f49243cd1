#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/alloc.h"
#include "core/image/archive.h"
#include "core/image/image.h"
#include "core/load/npy.h"
#include "core/load/numbers.h"
#include "core/load/steps.h"
#include "core/source/headers.h"
#include "core/system/path.h"
#include "proto/request/rules.h"

#define MAX_KERNEL_BYTES ((size_t)4 << 30)
#define MAX_DATA_BYTES ((size_t)64 << 30)

// Sets `npy` from the file's header; for a raw file only `count`, to its bytes.
static bool peek(const char *path, struct npy *npy, bool *may_be_text, struct error *error) {
    FILE *file = fopen(path, "rbe");
    struct stat status;
    if (!file || fstat(fileno(file), &status) != 0) {
        error_set(error, ERROR_INPUT, "cannot read %s: %m", path);
        if (file)
            fclose(file);
        return false;
    }
    char *start = must_calloc(NPY_MAX_HEADER, 1);
    size_t size = fread(start, 1, NPY_MAX_HEADER, file);
    fclose(file);
    *npy = (struct npy){.count = (uint64_t)status.st_size};
    *may_be_text = numbers_may_be_text(start, size);
    bool ok = !npy_has_magic(start, size) || npy_parse(start, size, npy, error) ||
              failure_within(error, "%s: ", path);
    free(start);
    return ok;
}

// A text is the data itself to a buffer of characters, unless it is a list of numbers.
static bool means_bytes(const struct buffer *text, struct element element) {
    if (element.boolean || (element.scalar != SCALAR_U8 && element.scalar != SCALAR_I8))
        return false;
    struct buffer copy = {0};
    struct error ignored;
    buffer_append(&copy, text->data, text->size);
    bool list = numbers_from_text(&copy, SCALAR_F64, &ignored) && copy.size > sizeof(double);
    buffer_clear(&copy);
    return !list;
}

// For a text, sets `*size` to the bytes of its numbers as elements.
static bool measure_text(const char *path, struct element element, uint64_t *size,
                         struct error *error) {
    enum scalar type = element.scalar;
    struct buffer bytes = {0};
    bool ok = buffer_read_file(&bytes, path, MAX_DATA_BYTES, error);
    if (ok && numbers_are_text(path, &bytes)) {
        bool as_bytes = means_bytes(&bytes, element);
        bool numeric = numbers_from_text(&bytes, type, error);
        if (scalar_size(type) > 1) {
            ok = numeric || failure_within(error, "%s: ", path);
            *size = bytes.size;
        } else if (numeric) {
            ok = failure(error, ERROR_INPUT,
                         "%s is text. Give the count: %zu for its numbers, or %" PRIu64
                         " for its bytes",
                         path, bytes.size, *size);
        } else if (!as_bytes) {
            ok = failure_within(
                error, "%s is text. For its bytes, give the count %" PRIu64 ". As numbers: ", path,
                *size);
        }
    }
    buffer_clear(&bytes);
    return ok;
}

static bool complete_buffer(const struct loaded_request *loaded, json_t *buffer,
                            struct error *error) {
    const char *file;
    json_t *given_type = NULL, *given_count = NULL;
    // Whatever is of the wrong form is left for the parser to refuse.
    if (json_unpack(buffer, "{s{ss} s?o s?o}", "fill", "file", &file, "type", &given_type, "count",
                    &given_count) != 0 ||
        (given_type && given_count) || numbers_formula(file))
        return true;
    char *path = path_join(loaded->folder, file);
    struct npy npy;
    bool may_be_text, ok = peek(path, &npy, &may_be_text, error);
    if (ok && npy.lanes)
        given_type =
            member_or(buffer, "type",
                      json_sprintf("%s%s", scalar_name(npy.type), npy.lanes == 2 ? "x2" : ""));
    const char *type = json_string_value(given_type);
    struct element element = {SCALAR_U8, 1};
    ok = ok && (!type || (element_parse(type, &element, error) &&
                          (!may_be_text || measure_text(path, element, &npy.count, error))));
    free(path);
    if (!ok)
        return false;
    uint64_t count = npy.count / (npy.lanes ? element.lanes : element_size(element));
    if (count == 0)
        return failure(error, ERROR_INPUT, "%s holds no elements", file);
    member_or(buffer, "count", json_integer((json_int_t)count));
    return true;
}

static bool complete_buffers(const struct loaded_request *loaded, json_t *list,
                             struct error *error) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *item = json_array_get(list, i);
        if (!complete_buffer(loaded, item, error) ||
            !complete_buffers(loaded, json_object_get(item, "fields"), error) ||
            !complete_buffers(loaded, json_object_get(item, "args"), error))
            return false;
    }
    return true;
}

bool files_complete_request(struct loaded_request *loaded, struct error *error) {
    return complete_buffers(loaded, json_object_get(loaded->json, "args"), error) &&
           complete_buffers(loaded, json_object_get(loaded->json, "steps"), error) &&
           complete_buffers(loaded, json_object_get(loaded->json, "buffers"), error) &&
           complete_buffers(loaded, json_object_get(loaded->json, "symbols"), error);
}

bool files_read_kernel(struct loaded_request *loaded, const char *name, struct error *error) {
    char *path = path_join(loaded->folder, name);
    struct buffer bytes = {0};
    bool ok = archive_read_file(&bytes, path, MAX_KERNEL_BYTES, error) &&
              (bytes.size || failure(error, ERROR_INPUT, "%s is empty", path));
    if (!ok) {
        buffer_clear(&bytes);
        free(path);
        return failure_within(error, "kernel.file: ");
    }
    bool source = source_decode(&bytes) == IMAGE_SOURCE;
    ok =
        bundle_add(&loaded->bundle, name, FILE_KERNEL, bytes.data, bytes.size, bytes.data, error) &&
        (!source || headers_collect(&loaded->bundle, name, loaded->request, loaded->folder, error));
    free(path);
    return ok;
}

// A float type that NumPy lacks may come as its bits.
static bool stands_for(enum scalar saved, enum scalar type) {
    return saved == type || (saved == SCALAR_U16 && type == SCALAR_BF16) ||
           (saved == SCALAR_U8 && (type == SCALAR_F8E4M3 || type == SCALAR_F8E5M2));
}

static bool check_npy(const struct npy *npy, size_t size, const struct request_buffer *buffer,
                      struct error *error) {
    uint64_t bytes = npy->count * scalar_size(npy->type);
    if (size - npy->data_offset != bytes)
        return failure(error, ERROR_INPUT,
                       "its header promises %" PRIu64 " bytes of data, but %zu follow", bytes,
                       size - npy->data_offset);
    if (!stands_for(npy->type, buffer->type))
        return failure(error, ERROR_INPUT,
                       "it holds %s (dtype %s), but %s is %s. Convert it with astype(), or change "
                       "the type",
                       scalar_name(npy->type), npy->descr, buffer->name, scalar_name(buffer->type));
    return buffer->sized_by_device || npy->count == buffer->count ||
           failure(error, ERROR_INPUT, "it holds %" PRIu64 " values, but %s has %" PRIu64,
                   npy->count, buffer->name, buffer->count);
}

static bool unwrap_text(struct buffer *bytes, const struct request_buffer *buffer,
                        struct error *error) {
    size_t size = bytes->size, unit = scalar_size(buffer->type);
    if (!numbers_from_text(bytes, buffer->type, error))
        return unit == 1 &&
               failure_within(error,
                              "its %zu bytes are not the %" PRIu64 " of %s, nor are they numbers: ",
                              size, buffer->count, buffer->name);
    return buffer->sized_by_device || bytes->size / unit == buffer->count ||
           failure(error, ERROR_INPUT, "it is text with %zu numbers, but %s has %" PRIu64,
                   bytes->size / unit, buffer->name, buffer->count);
}

// Leaves the elements alone in `bytes`.
static bool unwrap(struct buffer *bytes, const char *name, const struct request_buffer *buffer,
                   struct error *error) {
    uint64_t needed = buffer->count * scalar_size(buffer->type);
    struct npy npy;
    if (npy_has_magic(bytes->data, bytes->size)) {
        if (!npy_parse(bytes->data, bytes->size, &npy, error) ||
            !check_npy(&npy, bytes->size, buffer, error))
            return false;
        bytes->size -= npy.data_offset;
        memmove(bytes->data, bytes->data + npy.data_offset, bytes->size);
        npy_fix_byte_order(&npy, bytes->data);
        return true;
    }
    if (path_ends_with(name, ".npy") || path_ends_with(name, ".npz"))
        return failure(error, ERROR_INPUT,
                       "it is not an .npy file. Save each array alone, with numpy.save()");
    // To a buffer of bytes, a text may be the data itself.
    bool as_bytes =
        scalar_size(buffer->type) == 1 && (buffer->sized_by_device || bytes->size == needed);
    if (!as_bytes && path_ends_with(name, ".gz"))
        return failure(error, ERROR_INPUT, "it is compressed. Unpack it with gunzip");
    if (!as_bytes && numbers_are_text(name, bytes))
        return unwrap_text(bytes, buffer, error);
    return buffer->sized_by_device || bytes->size == needed ||
           failure(error, ERROR_INPUT,
                   "it holds %zu bytes, but %s needs %" PRIu64 ": %" PRIu64 " of %s", bytes->size,
                   buffer->name, needed, buffer->count, scalar_name(buffer->type));
}

// A file that two buffers share is read for each, so that each is checked against it.
static bool read_data(struct loaded_request *loaded, const char *name,
                      const struct request_buffer *buffer, struct error *error) {
    if (!name)
        return true;
    char *path = path_join(loaded->folder, name);
    struct buffer bytes = {0};
    bool ok = numbers_formula(name) ? numbers_from_formula(&bytes, name, buffer, error) ||
                                          failure_within(error, "%s: ", name)
                                    : (buffer_read_file(&bytes, path, MAX_DATA_BYTES, error) ||
                                       failure_within(error, "the data for %s: ", buffer->name)) &&
                                          (unwrap(&bytes, name, buffer, error) ||
                                           failure_within(error, "%s: ", name));
    free(path);
    if (ok && !bundle_find(&loaded->bundle, name, FILE_DATA))
        return bundle_add(&loaded->bundle, name, FILE_DATA, bytes.data, bytes.size, bytes.data,
                          error);
    buffer_clear(&bytes);
    return ok;
}

bool files_read(struct loaded_request *loaded, struct error *error) {
    const struct request *request = loaded->request;
    for (size_t i = 0; i < request->kernel_file_count; i++)
        if (!files_read_kernel(loaded, request->kernel_files[i], error))
            return false;
    for (size_t i = 0; i < request->buffer_count; i++) {
        const struct request_buffer *buffer = &request->buffers[i];
        if (!read_data(loaded, buffer->fill.file, buffer, error) ||
            !read_data(loaded, buffer->check.expected, buffer, error))
            return false;
    }
    return true;
}
