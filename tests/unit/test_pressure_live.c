/* The probes against the running kernel, in mount and network namespaces of the test's own. */
#include "probe_rig.h"
#include "probes/probes.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_MSEC 30000

static bool put(const char *path, const char *text) {
    FILE *file = fopen(path, "we");
    return file && (fputs(text, file) >= 0) + (fclose(file) == 0) == 2;
}

static bool become_root(void) {
    AUTO_FREE char *users = xasprintf("0 %u 1", geteuid()), *groups = xasprintf("0 %u 1", getegid());
    return geteuid() == 0 || (unshare(CLONE_NEWUSER) == 0 && put("/proc/self/uid_map", users) &&
                              put("/proc/self/setgroups", "deny") && put("/proc/self/gid_map", groups));
}

static struct rig *isolate(void **state) {
    if (!become_root() || unshare(CLONE_NEWNS | CLONE_NEWNET) < 0 ||
        mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 || mount("sysfs", "/sys", "sysfs", 0, NULL) < 0)
        skip();
    rig_go_live(*state);
    return *state;
}

static bool readable(struct rig *rig, int timeout_msec) {
    struct pollfd source = rig->probe->wake_source(rig->state);
    return poll(&source, 1, timeout_msec) > 0;
}

/* Samples only when the probe asks to. */
static void wake_until(struct rig *rig, const char *name, double value) {
    while (rig_value(rig, name, NULL) != value) {
        assert_true(readable(rig, PATIENCE_MSEC));
        if (rig->probe->woken(rig->state))
            rig_sample(rig, 1);
    }
}

static void add_link(struct rig *rig, int number) {
    rig_shell(rig,
              "n=%d; ip link add up$n type veth peer name peer$n; ip addr add 192.0.$n.2/24 dev up$n; "
              "ip link set up$n up; ip link set peer$n up; "
              "until grep -qx up /sys/class/net/up$n/operstate; do sleep 0.05; done",
              number);
}

static void a_new_route_and_a_lost_carrier_wake_the_probe(void **state) {
    struct rig *rig = isolate(state);
    add_link(rig, 1);
    rig_start(rig, &probe_links);
    assert_reading(rig, "uplinks.allDown", NULL, NAN);
    rig_shell(rig, "ip route add default via 192.0.1.1");
    wake_until(rig, "uplinks.allDown", 0);
    rig_shell(rig, "ip link set peer1 down");
    wake_until(rig, "uplinks.allDown", 1);
    rig_shell(rig, "ip link set peer1 up");
    wake_until(rig, "uplinks.allDown", 0);
    assert_reading(rig, "link.flaps", "up1", 2);
    rig_shell(rig, "ip link del up1");
    wake_until(rig, "uplinks.allDown", 1);
}

static void an_ipv6_default_route_makes_an_uplink(void **state) {
    struct rig *rig = isolate(state);
    if (access("/proc/net/ipv6_route", F_OK) < 0)
        skip();
    add_link(rig, 1);
    rig_start(rig, &probe_links);
    rig_shell(rig, "ip -6 route add default via fe80::1 dev up1");
    wake_until(rig, "uplinks.allDown", 0);
    rig_shell(rig, "ip link set up1 down");
    wake_until(rig, "uplinks.allDown", 1);
}

static void a_default_route_in_a_policy_table_makes_no_uplink(void **state) {
    struct rig *rig = isolate(state);
    if (access("/proc/net/ipv6_route", F_OK) < 0)
        skip();
    add_link(rig, 1);
    add_link(rig, 2);
    rig_shell(rig, "ip route add default via 192.0.1.1; ip -6 route add default dev up2 table 2005");
    rig_start(rig, &probe_links);
    assert_null(rig_find(rig, "link.up", "up2"));
    rig_shell(rig, "ip link set peer1 down");
    wake_until(rig, "uplinks.allDown", 1);
}

static void other_links_coming_and_going_never_reach_the_probe(void **state) {
    struct rig *rig = isolate(state);
    add_link(rig, 1);
    rig_shell(rig, "ip route add default via 192.0.1.1");
    rig_start(rig, &probe_links);
    while (readable(rig, 1200))
        rig->probe->woken(rig->state);
    for (int number = 2; number < 5; number++)
        add_link(rig, number);
    rig_shell(rig, "ip link del up2");
    assert_false(readable(rig, 200));
}

static void a_declared_uplink_is_noticed_when_it_appears(void **state) {
    struct rig *rig = isolate(state);
    options_add_words(&rig->args.options, "uplinks", (char *[]){"up[2-9]", NULL});
    rig_start(rig, &probe_links);
    add_link(rig, 1);
    assert_false(rig->probe->woken(rig->state));
    add_link(rig, 2);
    wake_until(rig, "uplinks.allDown", 0);
}

static void every_hop_of_a_multipath_route_is_an_uplink(void **state) {
    struct rig *rig = isolate(state);
    if (access("/proc/sys/net/ipv4/fib_multipath_use_neigh", F_OK) < 0)
        skip();
    add_link(rig, 1);
    add_link(rig, 2);
    rig_shell(rig,
              "ip route add default nexthop via 192.0.1.1 nexthop via 192.0.2.1; ip link set peer1 down");
    rig_start(rig, &probe_links);
    assert_reading(rig, "link.up", "up1", 0);
    assert_reading(rig, "uplinks.allDown", NULL, 0);
}

static void an_uplink_is_the_link_that_has_its_name_now(void **state) {
    struct rig *rig = isolate(state);
    add_link(rig, 1);
    options_add_words(&rig->args.options, "uplinks", (char *[]){"up1", NULL});
    rig_start(rig, &probe_links);
    rig_shell(rig, "ip link set up1 down; ip link set up1 name old; ip link set peer1 name oldpeer down");
    wake_until(rig, "uplinks.allDown", 1);
    add_link(rig, 1);
    wake_until(rig, "uplinks.allDown", 0);
}

static void an_uplink_that_was_made_again_needs_no_event(void **state) {
    struct rig *rig = isolate(state);
    add_link(rig, 1);
    rig_shell(rig, "ip route add default via 192.0.1.1");
    rig_start(rig, &probe_links);
    rig_shell(rig, "ip link del up1");
    add_link(rig, 1);
    rig_sample(rig, 5);
    assert_reading(rig, "link.up", "up1", 1);
}

static void an_uplink_is_read_with_no_descriptor_to_spare(void **state) {
    struct rig *rig = isolate(state);
    add_link(rig, 1);
    rig_shell(rig, "ip route add default via 192.0.1.1");
    rig_start(rig, &probe_links);
    rig_shell(rig, "ip link set peer1 down");
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, before.rlim_max});
    rig_sample(rig, 5);
    setrlimit(RLIMIT_NOFILE, &before);
    assert_reading(rig, "link.up", "up1", 0);
}

static struct rig *start_on_tmpfs(void **state, char *path, size_t size) {
    struct rig *rig = isolate(state);
    rig_shell(rig, "mkdir mnt; mount -t tmpfs -o size=64m scratch mnt");
    snprintf(path, size, "%s/mnt", rig->root);
    rig->args.name = "scratch";
    options_add_text(&rig->args.options, "path", path);
    rig_start(rig, &probe_filesystem);
    return rig;
}

static void a_remount_wakes_the_probe(void **state) {
    char path[64];
    struct rig *rig = start_on_tmpfs(state, path, sizeof path);
    assert_false(readable(rig, 0));
    assert_int_equal(mount(NULL, path, NULL, MS_REMOUNT | MS_RDONLY, NULL), 0);
    wake_until(rig, ".readOnly", 1);
    assert_int_equal(mount(NULL, path, NULL, MS_REMOUNT, NULL), 0);
    wake_until(rig, ".readOnly", 0);
    assert_false(readable(rig, 0));
}

static void only_the_superblock_counts_and_needs_no_event(void **state) {
    char path[64];
    struct rig *rig = start_on_tmpfs(state, path, sizeof path);
    rig_shell(rig, "for n in $(seq 60); do mkdir mnt/$n; mount -t tmpfs -o size=4k later mnt/$n; done");
    assert_int_equal(mount(NULL, path, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY, NULL), 0);
    assert_true(readable(rig, 0) && rig->probe->woken(rig->state));
    rig_sample(rig, 5);
    assert_reading(rig, ".readOnly", NULL, 0);
    /* The probe is not told, as when the kernel does this after an error. */
    assert_int_equal(mount(NULL, path, NULL, MS_REMOUNT | MS_RDONLY, NULL), 0);
    rig_sample(rig, 5);
    assert_reading(rig, ".readOnly", NULL, 1);
}

static void a_symlink_may_be_turned_to_another_filesystem(void **state) {
    struct rig *rig = isolate(state);
    rig_shell(rig, "mkdir mnt; mount -t tmpfs good mnt; mkdir mnt/bad; mount -t tmpfs -o ro bad mnt/bad; "
                   "ln -s mnt link");
    AUTO_FREE char *path = xasprintf("%s/link", rig->root);
    rig->args.name = "scratch";
    options_add_text(&rig->args.options, "path", path);
    rig_start(rig, &probe_filesystem);
    assert_reading(rig, ".readOnly", NULL, 0);
    rig_shell(rig, "ln -sfn mnt/bad link");
    rig_sample(rig, 20);
    assert_reading(rig, ".readOnly", NULL, 1);
}

static void a_tiny_write_shows_late_and_a_large_one_at_once(void **state) {
    char path[64];
    struct rig *rig = start_on_tmpfs(state, path, sizeof path);
    if (sysconf(_SC_PAGESIZE) != 4096)
        skip();
    rig_shell(rig, "echo line >mnt/log");
    rig_sample(rig, 0.4);
    assert_reading(rig, ".available", NULL, 64 << 20);
    rig_sample(rig, 10);
    assert_reading(rig, ".available", NULL, (64 << 20) - 4096);
    rig_shell(rig, "head -c 1048576 /dev/zero >mnt/log");
    rig_sample(rig, 0.4);
    assert_reading(rig, ".available", NULL, 63 << 20);
}

static void a_zombie_is_counted(void **state) {
    struct rig *rig = *state;
    rig_go_live(rig);
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    waitid(P_PID, (id_t)child, &(siginfo_t){0}, WEXITED | WNOWAIT);
    rig_start(rig, &probe_tasks);
    waitpid(child, NULL, 0);
    double zombies = rig_value(rig, "tasks.zombies", NULL);
    assert_true(HAVE_LIBPROC2 ? zombies >= 1 : isnan(zombies));
}

static void the_largest_consumers_are_named_only_on_the_live_host(void **state) {
    struct rig *rig = *state;
    AUTO_BUF struct buf memory = {0}, pids = {0};
    consumers_describe(&rig->host, CONSUMERS_OF_MEMORY, &memory);
    assert_int_equal(memory.length, 0);
    rig_go_live(rig);
    if (!HAVE_LIBPROC2 || host_is_container(&rig->host))
        skip();
    consumers_describe(&rig->host, CONSUMERS_OF_MEMORY, &memory);
    assert_contains(buf_text(&memory), "iB), ");
    consumers_describe(&rig->host, CONSUMERS_OF_PIDS, &pids);
    assert_contains(buf_text(&pids), " threads), ");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_new_route_and_a_lost_carrier_wake_the_probe),
        RIG_TEST(an_ipv6_default_route_makes_an_uplink),
        RIG_TEST(a_default_route_in_a_policy_table_makes_no_uplink),
        RIG_TEST(other_links_coming_and_going_never_reach_the_probe),
        RIG_TEST(a_declared_uplink_is_noticed_when_it_appears),
        RIG_TEST(every_hop_of_a_multipath_route_is_an_uplink),
        RIG_TEST(an_uplink_is_the_link_that_has_its_name_now),
        RIG_TEST(an_uplink_that_was_made_again_needs_no_event),
        RIG_TEST(an_uplink_is_read_with_no_descriptor_to_spare),
        RIG_TEST(a_remount_wakes_the_probe),
        RIG_TEST(only_the_superblock_counts_and_needs_no_event),
        RIG_TEST(a_symlink_may_be_turned_to_another_filesystem),
        RIG_TEST(a_tiny_write_shows_late_and_a_large_one_at_once),
        RIG_TEST(a_zombie_is_counted),
        RIG_TEST(the_largest_consumers_are_named_only_on_the_live_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
