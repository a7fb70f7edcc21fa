#include "base.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *allocated(void *memory) {
    if (!memory) {
        fputs("taintd: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *xcalloc(size_t count, size_t size) {
    return allocated(calloc(count ? count : 1, size));
}

void *xreallocarray(void *items, size_t count, size_t size) {
    return allocated(reallocarray(items, count ? count : 1, size));
}

char *xstrdup(const char *text) {
    return allocated(strdup(text));
}

char *xstrndup(const char *text, size_t length) {
    return allocated(strndup(text, length));
}

char *xvasprintf(const char *format, va_list args) {
    char *text;
    return allocated(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = xvasprintf(format, args);
    va_end(args);
    return text;
}

void *array_grow(void *items, size_t count, size_t size) {
    /* The capacity is implied: the array doubles whenever its count is a power of two. */
    if (!items || (count & (count - 1)) == 0)
        items = xreallocarray(items, count * 2, size);
    memset((char *)items + count * size, 0, size);
    return items;
}

void *take_pointer(void *address) {
    void *pointer, *none = NULL;
    memcpy(&pointer, address, sizeof pointer);
    memcpy(address, &none, sizeof none);
    return pointer;
}

void free_at(void *address) {
    free(take_pointer(address));
}
