#include "daemon/protect.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

/* Each thread's cache of freed blocks pins pages all over the heap, a third of it in all. The stacks of ended
 * threads are cached too. No call changes either, and glibc reads the variable only when a program starts. */
#define TUNABLES "glibc.malloc.tcache_count=0:glibc.pthread.stack_cache_size=0"

void protect_tune_malloc(char **argv) {
    const char *given = getenv("GLIBC_TUNABLES");
    /* With file capabilities glibc drops the variable, and this would never end. With no interpreter's
     * address, the executable is ld.so itself. */
    if ((given && strcmp(given, TUNABLES) != 0) || getauxval(AT_SECURE) || !getauxval(AT_BASE))
        return;
    /* By its real name, which is what ps and pidof then show. */
    AUTO_FREE char *program = given ? NULL : realpath("/proc/self/exe", NULL);
    if (program && setenv("GLIBC_TUNABLES", TUNABLES, 1) == 0)
        execv(program, argv);
    /* It is not for the checks. */
    unsetenv("GLIBC_TUNABLES");
}

void protect_early(bool live_host) {
    /* An arena for each thread would cost more than all the probes' data. */
    mallopt(M_ARENA_MAX, 1);
    /* Fixed, so that a large buffer costs only the pages that are used and is given back whole. */
    mallopt(M_MMAP_THRESHOLD, 16 << 10);
    /* Spare room at the heap's end would take such buffers instead, and keep their pages. */
    mallopt(M_TOP_PAD, 0);
    mallopt(M_TRIM_THRESHOLD, 16 << 10);
    /* A huge page would make 2 MiB of one small allocation. */
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    /* What a check script leaves behind comes to us to be reaped. */
    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
    /* Refused in a pod, where the kubelet has already set the same for a node-critical one. */
    AUTO_CLOSE int fd = live_host ? open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC) : -1;
    if (fd >= 0)
        dprintf(fd, "-997\n");
}

/* The program comes first, and all of it is read in: most of the path to a taint has not run yet. */
static int lock_program(struct dl_phdr_info *info, size_t size, void *context) {
    for (size_t i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_LOAD)
            mlock((void *)(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr), // NOLINT(performance-no-int-to-ptr)
                  info->dlpi_phdr[i].p_memsz);
    return 1;
}

int protect_memory(void) {
    /* Locked pages cannot be given back. */
    munlockall();
    malloc_trim(0);
    /* On fault only: the libraries are many times larger than the part of them that is used. */
    int r = mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) < 0 ? -errno : 0;
    dl_iterate_phdr(lock_program, NULL);
    return r;
}
