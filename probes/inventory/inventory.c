/* Counts devices, notices those that vanish, and keeps devices_judge's answers up to date. */
#include "probes/inventory/adapters.h"
#include "probes/inventory/parts.h"
#include "probes/inventory/storage_names.h"
#include "probes/inventory/vanishing.h"
#include "probes/lib/sysfs.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum {
    GPU_COUNT,
    NIC_COUNT,
    DISK_COUNT,
    NVME_COUNT,
    GPU_VANISHED,
    NIC_VANISHED,
    DISK_VANISHED,
};

static const struct signal_def signals[] = {
    [GPU_COUNT] =
        {"gpu.count", UNIT_COUNT, 0,
         "GPUs, and Gaudi and Neuron accelerators, on the PCI bus, whatever their driver; not a BMC's "
         "VGA."},
    [NIC_COUNT] = {"nic.count", UNIT_COUNT, 0, "Network adapters; not virtual functions or USB."},
    [DISK_COUNT] = {"disk.count", UNIT_COUNT, 0,
                    "Fixed local disks, and the removable ones that the node uses."},
    [NVME_COUNT] = {"nvme.count", UNIT_COUNT, 0, "NVMe controllers that are not attached over a network."},
    [GPU_VANISHED] = {"gpu.vanished", UNIT_FLAG, SIGNAL_INSTANCES | SIGNAL_RATE,
                      "For 10 s after a GPU has left the PCI bus with no orderly removal."},
    [NIC_VANISHED] = {"nic.vanished", UNIT_FLAG, SIGNAL_INSTANCES | SIGNAL_RATE,
                      "For 10 s after a network adapter has left the PCI bus with no orderly removal."},
    [DISK_VANISHED] = {"disk.vanished", UNIT_FLAG, SIGNAL_INSTANCES | SIGNAL_RATE,
                       "For 10 s after a local disk has gone with no orderly removal."},
};

struct inventory {
    struct probe_env env;
    char *const *node_paths;
    bool in_container;
    const char *mountinfo_path;
    int mountinfo_fd;
    /* Runs for a second after each sample. Mount changes wait for it, so that pods starting in their
     * hundreds cost one scan a second. */
    int timer_fd;
    bool resting;
    bool unsettled;
    struct blocks blocks;
    struct vanishing vanishing;
};

static void *inventory_open(const struct probe_env *env, const struct probe_args *args) {
    struct inventory *inventory = xcalloc(1, sizeof *inventory);
    *inventory = (struct inventory){
        .env = *env,
        .node_paths = options_words(&args->options, "paths"),
        .in_container = host_is_container(env->host),
        .mountinfo_path = MOUNTINFO_PATH,
        .mountinfo_fd = -1,
        .timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
    };
    /* With hostPID, or in a service's sandbox, process 1 has the host's mounts and we do not. */
    char word[2];
    if (!inventory->in_container && host_read_word(env->host, word, sizeof word, "/proc/1/mountinfo") == 0)
        inventory->mountinfo_path = "/proc/1/mountinfo";
    if (env->host->live)
        inventory->mountinfo_fd = open(inventory->mountinfo_path, O_RDONLY | O_CLOEXEC);
    return inventory;
}

static void inventory_close(void *state) {
    struct inventory *inventory = state;
    close_at(&inventory->mountinfo_fd);
    close_at(&inventory->timer_fd);
    blocks_free(&inventory->blocks);
    vanishing_free(&inventory->vanishing);
    free(inventory);
}

static struct pollfd inventory_wake_source(void *state) {
    const struct inventory *inventory = state;
    return inventory->resting ? (struct pollfd){.fd = inventory->timer_fd, .events = POLLIN}
                              : (struct pollfd){.fd = inventory->mountinfo_fd, .events = POLLPRI};
}

static bool inventory_woken(void *state) {
    struct inventory *inventory = state;
    if (!inventory->resting)
        return true;
    inventory->resting = false;
    return inventory->unsettled;
}

/* Setting the timer also drains it. */
static void rest(struct inventory *inventory) {
    const struct itimerspec second = {.it_value.tv_sec = 1};
    inventory->resting = timerfd_settime(inventory->timer_fd, 0, &second, NULL) == 0;
}

static bool is_local_disk(const struct block *block) {
    if (block->whole || block->stacked || fnmatch("nvme*c*n*", block->name, 0) == 0 ||
        fnmatch("mmcblk*boot*", block->name, 0) == 0)
        return false;
    return block->attachment == BLOCK_FIXED || (block->attachment == BLOCK_REMOVABLE && !block->other);
}

/* Whether it is normal for the disk to go at any time. */
static bool may_go(const struct block *block) {
    return block->other || block->cloud ||
           (block->attachment == BLOCK_REMOVABLE && !(block->use & USED_AS_SYSTEM));
}

/* What stays in sysfs after `echo 1 > delete`, a driver's unbinding or a namespace's deletion. */
static char *socket_of(const struct block *block) {
    AUTO_FREE char *port = sysfs_component(block->path, "ata[0-9]*");
    if (port)
        return xasprintf("/sys/class/ata_link/link%s/sata_spd", port + strlen("ata"));
    return sysfs_ancestor(block->path, text_after(block->name, "nvme") ? PCI_ADDRESS_GLOB : "end_device-*");
}

static void report_disks(struct inventory *inventory, usec_t now_usec, struct readings *out) {
    size_t count = 0;
    for (size_t i = 0; i < inventory->blocks.count; i++) {
        const struct block *block = &inventory->blocks.items[i];
        if (!is_local_disk(block))
            continue;
        count++;
        if (may_go(block))
            continue;
        AUTO_FREE char *path = xasprintf("/sys/block/%s", block->name), *socket = socket_of(block);
        struct sighting sighting = {
            .signal = DISK_VANISHED,
            .name = block->name,
            .description = block->description,
            .path = path,
            .socket = socket,
            .in_use = block->claims,
            .claims = block->claims,
        };
        vanishing_see(&inventory->vanishing, &sighting, now_usec);
    }
    readings_add(out, DISK_COUNT, NULL, count, NAN, NULL);
}

static void report_adapters(struct inventory *inventory, const struct adapters *adapters, usec_t now_usec,
                            struct readings *out) {
    size_t gpus = 0;
    for (size_t i = 0; i < adapters->count; i++) {
        const struct adapter *adapter = &adapters->items[i];
        /* The kernel deletes this link before it sends the event, and the device's own directory after. */
        AUTO_FREE char *link = xasprintf("/sys/bus/pci/devices/%s", basename(adapter->path));
        struct sighting sighting = {
            .signal = adapter->kind == ADAPTER_GPU ? GPU_VANISHED : NIC_VANISHED,
            .name = basename(adapter->path),
            .description = adapter->description,
            .path = link,
            .in_use = adapter->in_service,
            .needs_driver = true,
        };
        gpus += adapter->kind == ADAPTER_GPU;
        if (!adapter->detachable)
            vanishing_see(&inventory->vanishing, &sighting, now_usec);
    }
    readings_add(out, GPU_COUNT, NULL, gpus, NAN, NULL);
    readings_add(out, NIC_COUNT, NULL, adapters->count - gpus, NAN, NULL);
}

static int count_controllers(const struct host *host, size_t *count) {
    AUTO_STRV char **names = NULL;
    int r = sysfs_list(host, &names, "/sys/class/nvme");
    STRV_FOREACH (name, names) {
        AUTO_FREE char *path = xasprintf("/sys/class/nvme/%s", *name);
        *count += !sysfs_nvme_is_remote(host, path);
    }
    return r;
}

static int scan_blocks(struct inventory *inventory, struct mounts *mounts) {
    const struct host *host = inventory->env.host;
    struct blocks blocks;
    int r = blocks_scan(host, &blocks);
    if (r < 0)
        return r;
    /* Without a mount table every disk looks unused, and so keeps its verdict. */
    bool readable =
        host_read(host, &mounts->text, "%s", inventory->mountinfo_path) == 0 && mounts_parse(mounts) == 0;
    struct block_users users = {mounts, inventory->in_container && readable, inventory->node_paths};
    blocks_judge(host, &blocks, &users, &inventory->blocks);
    blocks_free(&inventory->blocks);
    inventory->blocks = blocks;
    return 0;
}

static void inventory_sample(void *state, usec_t now_usec, struct readings *out) {
    struct inventory *inventory = state;
    const struct host *host = inventory->env.host;
    CLEANUP(mounts_free) struct mounts mounts = {0};
    CLEANUP(adapters_free) struct adapters adapters = {0};
    CLEANUP(device_list_free) struct device_list devices = {0};
    size_t controllers = 0;

    int r = scan_blocks(inventory, &mounts);
    if (r == 0)
        r = storage_names_add(host, &inventory->blocks, &devices);
    if (r == 0)
        r = adapters_scan(host, &adapters, &devices);
    if (r == 0)
        r = count_controllers(host, &controllers);
    rest(inventory);
    if (r < 0) {
        for (size_t signal = 0; signal < ARRAY_LEN(signals); signal++)
            readings_unknown(out, signal, NULL, "cannot list the devices in /sys: %s", strerror(-r));
        return;
    }
    parts_add(host, &devices);
    devices_publish(inventory->env.devices, &devices);
    readings_add(out, NVME_COUNT, NULL, controllers, NAN, NULL);
    report_disks(inventory, now_usec, out);
    report_adapters(inventory, &adapters, now_usec, out);
    inventory->unsettled = vanishing_report(&inventory->vanishing, host, &mounts, now_usec, out);
}

const struct probe probe_inventory = {
    .name = "inventory",
    .signals = signals,
    .signal_count = ARRAY_LEN(signals),
    .period = 300, /* uevents and mounts bring the scans that matter */
    .blocking = true,
    .subsystems = (const char *const[]){"block", "nvme", "scsi", "net", "pci", NULL},
    .open = inventory_open,
    .sample = inventory_sample,
    .close = inventory_close,
    .wake_source = inventory_wake_source,
    .woken = inventory_woken,
};
