#include "core/alloc.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *must(void *pointer) {
    if (!pointer) {
        fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
        _exit(1);
    }
    return pointer;
}

void *must_calloc(size_t count, size_t size) {
    return must(calloc(count ? count : 1, size ? size : 1));
}

void *must_grow(void *array, size_t count, size_t size) {
    if ((count & (count - 1)) == 0)
        array = must(reallocarray(array, count ? 2 * count : 1, size));
    memset((char *)array + count * size, 0, size);
    return array;
}

char *must_format(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return must(length < 0 ? NULL : text);
}
