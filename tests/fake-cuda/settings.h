// What a test asks of the fake driver; README.md lists the names. Both libraries use this.
#pragma once

#include <stddef.h>

#define EXPORT __attribute__((visibility("default")))
#define MAX_DEVICES 8
#define UUID_TEXT_SIZE 41

// Item `index` of a list with commas, or its last.
void setting_text(const char *name, int index, const char *fallback, char *text, size_t size);
long setting_at(const char *name, int index, long fallback);
long setting(const char *name, long fallback);

// `slice` is -1 for a whole GPU.
void uuid_text(int gpu, int slice, char text[UUID_TEXT_SIZE]);
