// Runs a fuzz target on its seeds and on seeded mutations of them, with any compiler.
// Usage: PROGRAM ROUNDS FOLDER. An input that crashes is left in a file, which the output names.
#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include "core/alloc.h"
#include "proto/buffer.h"
#include "tests/fuzz/target.h"

static size_t below(unsigned short *state, size_t limit) {
    return limit ? (size_t)nrand48(state) % limit : 0;
}

// Replaces `removed` bytes at `at`.
static void replace(struct buffer *input, size_t at, size_t removed, const void *data,
                    size_t size) {
    struct buffer result = {0};
    buffer_append(&result, input->data, at);
    buffer_append(&result, data, size);
    buffer_append(&result, input->data + at + removed, input->size - at - removed);
    buffer_clear(input);
    *input = result;
}

static void mutate(struct buffer *input, const struct buffer *donor, unsigned short *state) {
    static const char *const numbers[] = {"0", "-1", "65536", "9223372036854775807", "1e308"};
    static const uint32_t words[] = {0, 1, 0xffff, 0x7fffffff, 0xffffffff};
    size_t at = below(state, input->size), left = input->size - at;
    size_t from = below(state, donor->size), span = below(state, 24) + 1;
    uint8_t byte = (uint8_t)below(state, 256);
    const char *number = numbers[below(state, COUNT_OF(numbers))];
    size_t digit = at + strcspn(input->data + at, "0123456789");
    switch (below(state, 8)) {
    case 0:
        replace(input, at, span < left ? span : left, "", 0);
        break;
    case 1:
        replace(input, at, 0, donor->data + from, span < donor->size - from ? span : 0);
        break;
    case 2:
    case 3:
        replace(input, digit, strspn(input->data + digit, "0123456789"), number, strlen(number));
        break;
    case 4:
    case 5:
        replace(input, at & ~(size_t)3, left < 4 ? 0 : 4, &words[below(state, COUNT_OF(words))], 4);
        break;
    default:
        replace(input, at, left ? 1 : 0, &byte, 1);
    }
}

// In memory of the exact size, so that a sanitizer sees a read past the end.
static void run(const struct buffer *input, int record) {
    require(pwrite(record, input->data, input->size, 0) == (ssize_t)input->size);
    require(ftruncate(record, (off_t)input->size) == 0);
    uint8_t *exact = must_calloc(input->size, 1);
    memcpy(exact, input->data, input->size);
    LLVMFuzzerTestOneInput(exact, input->size);
    free(exact);
}

int main(int argc, char **argv) {
    require(argc == 3);
    char *pattern = must_format("%s/*", argv[2]), *record_path = must_format("%s.input", argv[0]);
    glob_t found;
    struct error error;
    int record = open(record_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    require(record >= 0 && glob(pattern, 0, NULL, &found) == 0);
    fprintf(stderr, "the current input is in %s\n", record_path);
    struct buffer *seeds = must_calloc(found.gl_pathc, sizeof *seeds);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        require(buffer_read_file(&seeds[i], found.gl_pathv[i], 1 << 24, &error));
        run(&seeds[i], record);
    }
    unsigned short state[3] = {1, 2, 3};
    for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
        const struct buffer *seed = &seeds[below(state, found.gl_pathc)];
        struct buffer input = {0};
        buffer_append(&input, seed->data, seed->size);
        for (size_t count = below(state, 3) + 1; count > 0; count--)
            mutate(&input, &seeds[below(state, found.gl_pathc)], state);
        run(&input, record);
        buffer_clear(&input);
    }
    for (size_t i = 0; i < found.gl_pathc; i++)
        buffer_clear(&seeds[i]);
    close(record);
    unlink(record_path);
    globfree(&found);
    free(seeds);
    free(pattern);
    free(record_path);
    return 0;
}
