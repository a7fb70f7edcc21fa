/* Open kernel files by their paths, for host.c. Where `kept` is NULL, nothing is kept. */
#pragma once

#include <stddef.h>

/* Room for four uplinks. Further files are opened for each read. */
#define KEPT_FILES_MAX 36

struct kept_files {
    struct kept_file {
        char *path;
        int fd;
    } * items;
    size_t count;
};

/* -1 when it is not there. */
int kept_files_find(const struct kept_files *kept, const char *path);
/* If there is room, takes the descriptor over and leaves -1 in its place. */
void kept_files_offer(struct kept_files *kept, const char *path, int *fd);
void kept_files_remove(struct kept_files *kept, const char *path);
void kept_files_clear(struct kept_files *kept);
