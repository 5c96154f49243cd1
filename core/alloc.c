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

char *must_vformat(const char *format, va_list arguments) {
    char *text;
    return must(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *must_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = must_vformat(format, arguments);
    va_end(arguments);
    return text;
}
