#include "probes/lib/kept_files.h"
#include "text.h"

#include <stdlib.h>

static struct kept_file *file_at(const struct kept_files *kept, const char *path) {
    for (size_t i = 0; kept && i < kept->count; i++)
        if (streq(kept->items[i].path, path))
            return &kept->items[i];
    return NULL;
}

static void close_file(struct kept_file *file) {
    close_at(&file->fd);
    free(file->path);
}

int kept_files_find(const struct kept_files *kept, const char *path) {
    const struct kept_file *file = file_at(kept, path);
    return file ? file->fd : -1;
}

void kept_files_offer(struct kept_files *kept, const char *path, int *fd) {
    if (!kept || kept->count == KEPT_FILES_MAX)
        return;
    *ARRAY_PUSH(kept->items, kept->count) = (struct kept_file){xstrdup(path), *fd};
    *fd = -1;
}

void kept_files_remove(struct kept_files *kept, const char *path) {
    struct kept_file *file = file_at(kept, path);
    if (!file)
        return;
    close_file(file);
    *file = kept->items[--kept->count];
}

void kept_files_clear(struct kept_files *kept) {
    for (size_t i = 0; i < kept->count; i++)
        close_file(&kept->items[i]);
    free(kept->items);
    *kept = (struct kept_files){0};
}
