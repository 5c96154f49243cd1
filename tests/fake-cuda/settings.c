#include "tests/fake-cuda/settings.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool from_file(const char *name, char *text, size_t size) {
    const char *folder = getenv("FAKE_CUDA_DIR");
    if (!folder)
        return false;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t length = read(fd, text, size - 1);
    close(fd);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

static const char *from_environment(const char *name) {
    char variable[64];
    snprintf(variable, sizeof variable, "FAKE_CUDA_%s", name);
    for (char *letter = variable; *letter; letter++)
        *letter = (char)toupper(*letter);
    return getenv(variable);
}

void setting_text(const char *name, int index, const char *fallback, char *text, size_t size) {
    char line[512];
    const char *item = from_file(name, line, sizeof line) ? line : from_environment(name);
    if (!item)
        item = fallback;
    for (const char *comma; index > 0 && (comma = strchr(item, ',')); index--)
        item = comma + 1;
    snprintf(text, size, "%.*s", (int)strcspn(item, ",\n"), item);
}

long setting_at(const char *name, int index, long fallback) {
    char text[32];
    setting_text(name, index, "", text, sizeof text);
    return text[0] ? strtol(text, NULL, 10) : fallback;
}

long setting(const char *name, long fallback) {
    return setting_at(name, 0, fallback);
}

void uuid_text(int gpu, int slice, char text[UUID_TEXT_SIZE]) {
    snprintf(text, UUID_TEXT_SIZE, "%s-fa4ec0da-0000-0000-000%d-%012x", slice < 0 ? "GPU" : "MIG",
             slice >= 0, slice < 0 ? gpu : slice);
}
