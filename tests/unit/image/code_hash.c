// For the integration tests. Usage: code-hash KERNEL SM FILE... Prints the code's hash for each
// file.
#include <stdio.h>
#include <stdlib.h>

#include "core/image/image.h"

int main(int argc, char **argv) {
    struct error error = {0};
    for (int i = 3; i < argc && !error.kind; i++) {
        struct buffer file = {0};
        struct loadable loadable = {0};
        if (buffer_read_file(&file, argv[i], IMAGE_MAX_BYTES, &error) &&
            image_select(file.data, file.size, argv[1], (int)strtol(argv[2], NULL, 10), &loadable,
                         &error))
            puts(hash_format(loadable.code).text);
        loadable_clear(&loadable);
        buffer_clear(&file);
    }
    fputs(error.message, stderr);
    return error_exit_status(error.kind);
}
