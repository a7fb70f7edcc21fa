/* Which readings are worth waking the event loop for, and which make sampling hurry. */
#include "engine_rig.h"
#include "rules/tripwires.h"
#include "sample/schedule.h"

#define RULE(body) "rules:\n- {name: r, taint: 'k:NoSchedule', " body "}"
#define LOW "when: memory.available < 10%"

/* The wires of the source that the rule's first comparison reads. */
struct rig {
    struct engine *engine;
    struct tripwires wires;
    size_t signal;
};

static struct rig rig_new(const char *yaml) {
    struct engine *engine = rig_engine(yaml, "boot-1", (struct moment){0});
    const struct comparison *first = &engine->config->rules[0].when.items[0];
    return (struct rig){engine, tripwires_of(engine, first->source), first->counter};
}

static void rig_clear(struct rig *rig) {
    tripwires_clear(&rig->wires);
    engine_free(rig->engine);
}
#define RIG(yaml) CLEANUP(rig_clear) struct rig rig = rig_new(yaml)

static struct readings one(const struct rig *rig, const char *device, double value) {
    struct readings readings = {0};
    readings_add(&readings, rig->signal, device, value, 100, NULL);
    return readings;
}

static bool trips(const struct rig *rig, double from, double to) {
    CLEANUP(readings_free) struct readings before = one(rig, NULL, from);
    CLEANUP(readings_free) struct readings after = one(rig, NULL, to);
    return tripwires_are_tripped(&rig->wires, &before, &after);
}

static bool hurries(const struct rig *rig, double from, double to) {
    CLEANUP(readings_free) struct readings before = one(rig, NULL, from);
    CLEANUP(readings_free) struct readings after = one(rig, NULL, to);
    return tripwires_are_near(&rig->wires, &before, &after, USEC_PER_SEC, USEC_PER_SEC);
}

static void only_crossing_a_threshold_trips(void **state) {
    RIG(RULE(LOW ", clear: memory.available > 20%"));
    assert_false(trips(&rig, 90, 21));
    assert_false(trips(&rig, 19, 11));
    assert_false(trips(&rig, 9, 1));
    assert_true(trips(&rig, 11, 9));
    assert_true(trips(&rig, 9, 11));
    assert_true(trips(&rig, 19, 21));
    assert_true(trips(&rig, 21, 19));
}

static void becoming_unknown_or_known_trips(void **state) {
    RIG(RULE(LOW));
    assert_true(trips(&rig, 50, NAN));
    assert_true(trips(&rig, NAN, 50));
    assert_false(trips(&rig, NAN, NAN));
}

static void a_device_that_comes_goes_or_is_renamed_trips(void **state) {
    RIG(RULE("when: disk.latency > 1s"));
    struct readings none = {0};
    CLEANUP(readings_free) struct readings sda = one(&rig, "sda", 0);
    CLEANUP(readings_free) struct readings sdb = one(&rig, "sdb", 0);
    assert_true(tripwires_are_tripped(&rig.wires, &none, &sda));
    assert_true(tripwires_are_tripped(&rig.wires, &sda, &none));
    assert_true(tripwires_are_tripped(&rig.wires, &sda, &sdb));
    assert_false(tripwires_are_tripped(&rig.wires, &sda, &sda));
}

static void every_step_of_a_counter_trips(void **state) {
    const char *rules[] = {RULE("when: edac.corrected > 1000"),
                           RULE("when: 'increase(edac.corrected, 1m) > 1000'")};
    for (size_t i = 0; i < ARRAY_LEN(rules); i++) {
        RIG(rules[i]);
        assert_true(trips(&rig, 1, 2));
        assert_false(trips(&rig, 2, 2));
    }
}

static void without_wires_every_change_trips(void **state) {
    struct rig rig = {0};
    assert_true(trips(&rig, 90, 89));
    assert_false(trips(&rig, 90, 90));
}

static void sampling_hurries_only_when_a_threshold_is_near_and_nearing(void **state) {
    RIG(RULE(LOW));
    const double values[] = {60, 50, 40, 30, 11, 11, 12, 11.9, 11};
    const bool expected[] = {false, false, false, true, true, false, false, false, true};
    for (size_t i = 1; i < ARRAY_LEN(values); i++)
        assert_int_equal(hurries(&rig, values[i - 1], values[i]), expected[i]);
}

static void a_rule_that_waits_anyway_does_not_hurry(void **state) {
    RIG(RULE(LOW ", for: 30s"));
    assert_false(hurries(&rig, 30, 11));
}

static bool is_far(const struct rig *rig, double value, double total) {
    CLEANUP(readings_free) struct readings readings = {0};
    readings_add(&readings, rig->signal, NULL, value, total, NULL);
    return tripwires_are_far(&rig->wires, &readings);
}

static void only_much_space_above_the_threshold_is_far(void **state) {
    const double gib = 1 << 30;
    RIG(RULE("when: nodefs.available < 10%, for: 0s"));
    assert_true(is_far(&rig, 27 * gib, 100 * gib));
    assert_false(is_far(&rig, 25 * gib, 100 * gib));
    assert_false(is_far(&rig, 10 * gib, 10 * gib));
    assert_false(is_far(&rig, 10 * gib, 1000 * gib));
    assert_false(is_far(&rig, NAN, 100 * gib));
}

static void inodes_are_far_by_their_number(void **state) {
    RIG(RULE("when: nodefs.inodesFree < 1000, for: 0s"));
    assert_true(is_far(&rig, 2e6, 1e7));
    assert_false(is_far(&rig, 1e6, 1e7));
}

static void room_doubles_only_a_period_of_half_a_second_or_less(void **state) {
    struct schedule schedule = {.period_usec = USEC_PER_SEC / 2};
    assert_int_equal(schedule_period_usec(&schedule), USEC_PER_SEC / 2);
    schedule.is_slowed = true;
    assert_int_equal(schedule_period_usec(&schedule), USEC_PER_SEC);
    schedule.period_usec = USEC_PER_SEC;
    assert_int_equal(schedule_period_usec(&schedule), USEC_PER_SEC);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_crossing_a_threshold_trips),
        cmocka_unit_test(becoming_unknown_or_known_trips),
        cmocka_unit_test(a_device_that_comes_goes_or_is_renamed_trips),
        cmocka_unit_test(every_step_of_a_counter_trips),
        cmocka_unit_test(without_wires_every_change_trips),
        cmocka_unit_test(sampling_hurries_only_when_a_threshold_is_near_and_nearing),
        cmocka_unit_test(a_rule_that_waits_anyway_does_not_hurry),
        cmocka_unit_test(only_much_space_above_the_threshold_is_far),
        cmocka_unit_test(inodes_are_far_by_their_number),
        cmocka_unit_test(room_doubles_only_a_period_of_half_a_second_or_less),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
