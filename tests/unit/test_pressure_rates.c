/* The pressure signals that depend on the passing of time. */
#include "probe_rig.h"
#include "probes/lib/procfs.h"
#include "probes/pressure/fill_trend.h"
#include "probes/probes.h"

#define GIB 0x1p30

/* Samples every 0.4 s, and returns the shortest time left that was seen. */
static double fill(struct fill_trend *trend, usec_t *now_usec, double *available, double rate,
                   double seconds) {
    double shortest = INFINITY;
    for (long step = lround(seconds / 0.4); step > 0; step--) {
        *now_usec += 400 * USEC_PER_MSEC;
        *available -= rate * 0.4;
        fill_trend_update(trend, *now_usec, *available);
        shortest = fmin(shortest, fill_trend_seconds_left(trend, *available));
    }
    return shortest;
}

static void steady_filling_gives_the_time_left_until_it_stops(void **state) {
    struct fill_trend trend = {0};
    usec_t now_usec = 0;
    double available = 100 * GIB;
    assert_int_equal(fill(&trend, &now_usec, &available, GIB / 4, 40), 360);
    fill(&trend, &now_usec, &available, 0, 20);
    assert_int_equal(fill(&trend, &now_usec, &available, 0, 1), FILL_TREND_CAP_SECONDS);
    assert_int_equal(fill(&trend, &now_usec, &available, -GIB, 60), FILL_TREND_CAP_SECONDS);
}

static void a_burst_at_any_moment_predicts_nothing(void **state) {
    for (int start = 0; start < 50; start++) {
        struct fill_trend trend = {0};
        usec_t now_usec = 0;
        double available = 100 * GIB;
        fill(&trend, &now_usec, &available, 1000, start);
        assert_int_equal(fill(&trend, &now_usec, &available, 8 * GIB, 10), FILL_TREND_CAP_SECONDS);
        assert_int_equal(fill(&trend, &now_usec, &available, 1000, 60), FILL_TREND_CAP_SECONDS);
    }
}

static void set_disk(struct rig *rig, long reads, long read_msec, int waiting, long busy_msec) {
    rig_shell(rig, "mkdir -p proc; echo '8 0 sda %ld 0 0 %ld 0 0 0 0 %d %ld 0' >proc/diskstats", reads,
              read_msec, waiting, busy_msec);
}

static void disk_latency_is_the_mean_of_the_window(void **state) {
    struct rig *rig = *state;
    set_disk(rig, 1000, 9000, 0, 100);
    rig_start(rig, &probe_disk_latency);
    assert_reading(rig, "disk.latency", "sda", 0);
    set_disk(rig, 1010, 11500, 0, 2600);
    rig_sample(rig, 5);
    assert_reading(rig, "disk.latency", "sda", 0.25);
    assert_reading(rig, "disk.busy", "sda", 50);
    rig_sample(rig, 0.01);
    assert_reading(rig, "disk.latency", "sda", 0.25);
}

static void a_disk_that_finishes_nothing_is_slow(void **state) {
    struct rig *rig = *state;
    set_disk(rig, 10, 10, 0, 0);
    rig_start(rig, &probe_disk_latency);
    set_disk(rig, 10, 10, 3, 5000);
    rig_sample(rig, 5);
    assert_reading(rig, "disk.latency", "sda", 5);
}

static void a_wrapped_disk_counter_drops_one_sample(void **state) {
    struct rig *rig = *state;
    set_disk(rig, 1000, 2147483000, 0, 0);
    rig_start(rig, &probe_disk_latency);
    set_disk(rig, 1100, 50, 0, 0);
    rig_sample(rig, 5);
    assert_reading(rig, "disk.latency", "sda", NAN);
    set_disk(rig, 1200, 250, 0, 0);
    rig_sample(rig, 5);
    assert_reading(rig, "disk.latency", "sda", 0.002);
}

static void emptied_diskstats_is_not_a_host_without_disks(void **state) {
    struct rig *rig = *state;
    set_disk(rig, 1, 1, 0, 0);
    rig_start(rig, &probe_disk_latency);
    rig_write(rig, "proc/diskstats", "");
    rig_sample(rig, 5);
    assert_reading(rig, "disk.latency", NULL, NAN);
}

static void set_link(struct rig *rig, const char *name, const char *state, int changes, int packets,
                     int errors) {
    rig_shell(rig,
              "mkdir -p sys/class/net/%s/statistics; cd sys/class/net/%s; echo %s >operstate; "
              "echo %d >carrier_changes; cd statistics; echo %d >rx_packets; echo %d >rx_errors; "
              "echo 0 | tee tx_packets >tx_errors",
              name, name, state, changes, packets, errors);
}

static void set_default_route(struct rig *rig, const char *name) {
    AUTO_FREE char *table = xasprintf("Iface\n%s 00000000 010200C0 0003 0 0 0 00000000 0 0 0\n", name);
    rig_write(rig, "proc/net/route", name[0] ? table : "Iface\n");
}

static struct rig *start_with_uplink(void **state) {
    set_link(*state, "eth0", "up", 6, 5000, 70);
    set_default_route(*state, "eth0");
    rig_start(*state, &probe_links);
    return *state;
}

static void link_errors_are_those_of_the_window(void **state) {
    struct rig *rig = start_with_uplink(state);
    assert_reading(rig, "link.errors", "eth0", 0);
    set_link(rig, "eth0", "up", 6, 5950, 120);
    rig_sample(rig, 5);
    assert_reading(rig, "link.errors", "eth0", 5);
    assert_reading(rig, "link.errorsPerSecond", "eth0", 10);
}

static void a_driver_that_resets_its_counters_drops_one_sample(void **state) {
    struct rig *rig = start_with_uplink(state);
    set_link(rig, "eth0", "up", 1, 10, 2);
    rig_sample(rig, 5);
    assert_reading(rig, "link.errors", "eth0", NAN);
    assert_reading(rig, "link.flaps", "eth0", NAN);
    rig_sample(rig, 5);
    assert_reading(rig, "link.errors", "eth0", 0);
    assert_reading(rig, "link.flaps", "eth0", 0);
}

static void flaps_count_for_five_minutes(void **state) {
    struct rig *rig = start_with_uplink(state);
    assert_reading(rig, "link.flaps", "eth0", 0);
    set_link(rig, "eth0", "up", 10, 5000, 70);
    rig_sample(rig, 5);
    set_link(rig, "eth0", "up", 12, 5000, 70);
    rig_sample(rig, 200);
    assert_reading(rig, "link.flaps", "eth0", 6);
    rig_sample(rig, 100);
    assert_reading(rig, "link.flaps", "eth0", 2);
    rig_sample(rig, 100000);
    assert_reading(rig, "link.flaps", "eth0", 0);
}

static void an_uplink_is_remembered_without_its_route_and_unknown_after_a_restart(void **state) {
    struct rig *rig = start_with_uplink(state);
    set_link(rig, "eth0", "down", 7, 5000, 70);
    set_default_route(rig, "");
    rig_sample(rig, 1);
    assert_reading(rig, "uplinks.allDown", NULL, 1);
    rig_start(rig, &probe_links);
    assert_reading(rig, "uplinks.allDown", NULL, NAN);
    assert_reading(rig, "link.up", NULL, NAN);
}

static void a_vanished_uplink_is_down_until_another_takes_over(void **state) {
    struct rig *rig = start_with_uplink(state);
    rig_shell(rig, "rm -r sys/class/net/eth0");
    rig_sample(rig, 1);
    assert_reading(rig, "uplinks.allDown", NULL, 1);
    rig_write(rig, "proc/net/route", "garbage\n");
    rig_sample(rig, 1);
    assert_reading(rig, "uplinks.allDown", NULL, NAN);
    set_link(rig, "ens3", "up", 1, 0, 0);
    set_default_route(rig, "ens3");
    rig_sample(rig, 1);
    assert_reading(rig, "uplinks.allDown", NULL, 0);
}

static void a_limit_is_read_seldom_unless_it_is_half_used(void **state) {
    struct rig *rig = *state;
    rig_go_live(rig);
    AUTO_FREE char *path = xasprintf("%s/limit", rig->root);
    struct procfs_probe *files = procfs_probe_open(&rig->host, (const char *[]){path}, 1);
    struct procfs_limit limit = {0};
    const struct {
        const char *text;
        uint64_t used, seconds, expected;
    } steps[] = {{"100", 1, 0, 100}, {"200", 50, 1, 100}, {"200", 51, 2, 200}, {"20", 1, 5, 20}};
    for (size_t i = 0; i < ARRAY_LEN(steps); i++) {
        rig_write(rig, "limit", steps[i].text);
        usec_t now_usec = (usec_t)steps[i].seconds * USEC_PER_SEC;
        assert_int_equal(procfs_update_limit(files, 0, steps[i].used, now_usec, &limit), 0);
        assert_int_equal(limit.value, steps[i].expected);
    }
    procfs_probe_close(files);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(steady_filling_gives_the_time_left_until_it_stops),
        RIG_TEST(a_burst_at_any_moment_predicts_nothing),
        RIG_TEST(disk_latency_is_the_mean_of_the_window),
        RIG_TEST(a_disk_that_finishes_nothing_is_slow),
        RIG_TEST(a_wrapped_disk_counter_drops_one_sample),
        RIG_TEST(emptied_diskstats_is_not_a_host_without_disks),
        RIG_TEST(link_errors_are_those_of_the_window),
        RIG_TEST(a_driver_that_resets_its_counters_drops_one_sample),
        RIG_TEST(flaps_count_for_five_minutes),
        RIG_TEST(an_uplink_is_remembered_without_its_route_and_unknown_after_a_restart),
        RIG_TEST(a_vanished_uplink_is_down_until_another_takes_over),
        RIG_TEST(a_limit_is_read_seldom_unless_it_is_half_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
