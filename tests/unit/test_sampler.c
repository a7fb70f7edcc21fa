/* The sampler and the retired list, with a probe that the test steers. Also run under ThreadSanitizer. */
#include "sample/retired.h"
#include "sample/schedule.h"
#include "unit.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#define PATIENCE_USEC USEC_PER_MIN

/* What the probe does and has done. */
static struct {
    atomic_int open, most_open, opens, samples, value, to_emit;
    atomic_bool hangs; /* as in the kernel, where cancelling does not reach */
    atomic_bool waits; /* until it is cancelled */
    atomic_bool is_in_sample;
    atomic_bool subject_answers;
} fake;

static void *fake_open(const struct probe_env *env, const struct probe_args *args) {
    fake.opens++;
    if (++fake.open > fake.most_open)
        fake.most_open = fake.open;
    return (void *)env;
}

static void fake_sample(void *state, usec_t now_usec, struct readings *out) {
    const struct probe_env *env = state;
    int value = fake.value;
    if (fake.subject_answers)
        *env->subject_has_answered = true;
    fake.is_in_sample = true;
    while (fake.hangs)
        poll(NULL, 0, 1);
    while (fake.waits && cancel_wait(env->cancel, NO_SOURCE, USEC_NEVER) == 0)
        continue;
    for (int i = 0; i < fake.to_emit; i++)
        occurrences_add(env->occurrences, now_usec, "sda", "it\nhappened");
    readings_add(out, 0, NULL, value, NAN, NULL);
    fake.is_in_sample = false;
    fake.samples++;
}

static void fake_close(void *state) {
    fake.open--;
}

static const struct signal_def signals[] = {{".value"}, {".stalled", UNIT_SECONDS, SIGNAL_STALL}};
static const struct probe probe_fake = {
    .name = "fake",
    .signals = signals,
    .signal_count = ARRAY_LEN(signals),
    .blocking = true,
    .open = fake_open,
    .sample = fake_sample,
    .close = fake_close,
};

static const struct source source = {&probe_fake, "rule", .period_usec = USEC_PER_HOUR, .of_rule = true};
static const struct host host;
static const struct probe_env env = {.host = &host};
static int notify_fd;
static struct sampler *sampler;
static struct readings readings;
/* Added to the time that the sampler is told, so that no test waits for a stall. */
static usec_t ahead_usec;

static bool collect(void) {
    return sampler_collect(sampler, clock_monotonic_usec() + ahead_usec, &readings, &(usec_t){USEC_NEVER});
}

static void want(bool wanted) {
    sampler_configure(sampler, wanted, source.period_usec);
}

static void assert_unknown(const char *why) {
    assert_true(isnan(readings.items[0].value));
    assert_contains(readings.items[0].detail, why);
}

static size_t count_entries(const char *path) {
    DIR *folder = opendir(path);
    size_t count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static int set_up(void **state) {
    memset(&fake, 0, sizeof fake);
    fake.value = 1;
    ahead_usec = 0;
    notify_fd = eventfd(0, EFD_NONBLOCK);
    sampler = sampler_new(&source, &env, notify_fd);
    return 0;
}

static int tear_down(void **state) {
    fake.hangs = false;
    bool ended = sampler_free(sampler, PATIENCE_USEC);
    close_at(&notify_fd);
    readings_free(&readings);
    return ended && fake.open == 0 ? 0 : -1;
}

static void a_source_holds_nothing_before_or_after_it_is_wanted(void **state) {
    size_t descriptors = count_entries("/proc/self/fd");
    sampler_request(sampler);
    assert_false(collect());
    assert_true(sampler_is_off(sampler));
    assert_int_equal(count_entries("/proc/self/fd"), descriptors);
    assert_int_equal(fake.opens, 0);

    want(true);
    AWAIT(collect());
    assert_int_equal(count_entries("/proc/self/fd"), descriptors + 1);
    want(false);
    AWAIT(sampler_is_off(sampler));
    assert_int_equal(fake.open, 0);
    assert_int_equal(count_entries("/proc/self/fd"), descriptors);
}

static void only_news_wakes_the_event_loop(void **state) {
    sampler_configure(sampler, true, 10 * USEC_PER_MSEC);
    AWAIT(collect());
    assert_int_equal(eventfd_read(notify_fd, &(eventfd_t){0}), 0);
    int samples = fake.samples;
    AWAIT(fake.samples > samples + 2);
    assert_false(collect());
    assert_int_equal(eventfd_read(notify_fd, &(eventfd_t){0}), -1);
    fake.value = 2;
    AWAIT(collect());
    assert_true(readings.items[0].value == 2);
}

static void a_ticket_is_answered_by_a_sample_that_began_after_it(void **state) {
    fake.hangs = true;
    want(true);
    AWAIT(fake.is_in_sample);
    fake.value = 2;
    uint64_t ticket = sampler_request(sampler);
    fake.hangs = false;
    AWAIT(sampler_has_answered(sampler, ticket));
    assert_true(collect());
    assert_true(readings.items[0].value == 2);
}

static void a_stall_is_unknown_and_the_same_reading_ends_it(void **state) {
    want(true);
    AWAIT(collect());
    fake.hangs = true;
    uint64_t ticket = sampler_request(sampler);
    AWAIT(fake.is_in_sample);
    ahead_usec = USEC_PER_MIN;
    assert_true(collect());
    assert_unknown("rule is not answering");
    assert_true(readings.items[1].value >= 60);
    assert_false(sampler_has_answered(sampler, ticket));

    ahead_usec = 0;
    fake.hangs = false;
    AWAIT(collect());
    assert_true(readings.items[0].value == 1 && readings.items[1].value == 0);
}

static void a_slow_sample_is_no_stall_once_the_subject_has_answered(void **state) {
    fake.hangs = fake.subject_answers = true;
    want(true);
    AWAIT(fake.is_in_sample);
    ahead_usec = USEC_PER_MIN;
    assert_true(collect());
    assert_true(isnan(readings.items[1].value));

    ahead_usec = 0;
    fake.hangs = fake.subject_answers = false;
    AWAIT(collect());
    fake.hangs = true;
    sampler_request(sampler);
    AWAIT(fake.is_in_sample);
    ahead_usec = 2 * USEC_PER_MIN;
    AWAIT(collect() && readings.items[1].value >= 60);
}

static void a_stalled_first_sample_is_not_a_sample(void **state) {
    fake.hangs = true;
    want(true);
    AWAIT(fake.is_in_sample);
    ahead_usec = USEC_PER_MIN;
    assert_true(collect());
    assert_false(sampler_has_sampled(sampler));
    fake.hangs = false;
    AWAIT(sampler_has_sampled(sampler));
}

static void stopping_cancels_the_call_and_drops_what_it_found(void **state) {
    fake.waits = true;
    want(true);
    AWAIT(fake.is_in_sample);
    fake.waits = false;
    fake.value = 2;
    want(false);
    want(true);
    AWAIT(collect());
    assert_true(readings.items[0].value == 2);
    assert_int_equal(fake.opens, 2);
}

static void a_source_that_is_wanted_again_waits_for_its_stuck_run(void **state) {
    fake.hangs = true;
    want(true);
    AWAIT(fake.is_in_sample);
    want(false);
    want(true);
    ahead_usec = USEC_PER_MIN;
    assert_true(collect());
    assert_unknown("waits for an earlier run");
    assert_true(isnan(readings.items[1].value));

    ahead_usec = 0;
    fake.hangs = false;
    AWAIT(collect() && readings.items[0].value == 1);
    assert_int_equal(fake.most_open, 1);
}

static void a_retired_sampler_is_a_predecessor_until_it_has_ended(void **state) {
    struct retired retired = {0};
    fake.hangs = true;
    want(true);
    AWAIT(fake.is_in_sample);
    retired_add(&retired, sampler);
    retired_sweep(&retired);
    assert_true(retired_has_predecessor(&retired, &source));

    sampler = sampler_new(&source, &env, notify_fd);
    sampler_set_predecessor(sampler, true);
    want(true);
    fake.hangs = false;
    AWAIT((retired_sweep(&retired), !retired_has_predecessor(&retired, &source)));
    assert_int_equal(fake.opens, 1);
    sampler_set_predecessor(sampler, false);
    AWAIT(collect() && readings.items[0].value == 1);
    assert_true(retired_clear(&retired));
}

static void a_start_that_fails_is_unknown_and_is_tried_again(void **state) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
    want(true);
    bool collected = collect();
    setrlimit(RLIMIT_NOFILE, &limit);
    assert_true(collected);
    assert_unknown("rule cannot start: Too many open files");

    ahead_usec = USEC_PER_SEC;
    AWAIT(collect() && readings.items[0].value == 1);
}

static void what_is_withheld_comes_afterwards(void **state) {
    CLEANUP(occurrences_clear) struct occurrences seen = {0};
    fake.to_emit = 1;
    want(true);
    AWAIT(collect());
    sampler_set_withheld(sampler, true);
    ahead_usec = USEC_PER_MIN;
    assert_true(collect());
    assert_unknown("ignoreDevices");
    sampler_collect_occurrences(sampler, &seen);
    assert_int_equal(seen.count, 0);

    sampler_set_withheld(sampler, false);
    assert_true(collect());
    assert_true(readings.items[0].value == 1);
    sampler_collect_occurrences(sampler, &seen);
    assert_int_equal(seen.count, 1);
    assert_string_equal(seen.items[0].device, "sda");
    assert_string_equal(seen.items[0].text, "it\\x0ahappened");
}

static void a_probe_pauses_while_its_occurrences_are_not_taken(void **state) {
    CLEANUP(occurrences_clear) struct occurrences seen = {0};
    fake.to_emit = 2000;
    sampler_configure(sampler, true, 10 * USEC_PER_MSEC);
    AWAIT(sampler_has_sampled(sampler));
    poll(NULL, 0, 200);
    assert_int_equal(fake.samples, 1);
    sampler_collect_occurrences(sampler, &seen);
    assert_int_equal(seen.count, 2000);
    AWAIT(fake.samples == 2);
}

static void samples_fall_on_a_grid_but_for_a_rule_s_own(void **state) {
    struct schedule schedule = {USEC_PER_SEC, .samples = 2, .began_usec = 5300000, .ended_usec = 5301000};
    assert_int_equal(schedule_due_usec(&schedule), 6000000);
    schedule.may_rest = schedule.found_nothing = true;
    assert_int_equal(schedule_due_usec(&schedule), 30000000);
    schedule.of_rule = true;
    assert_int_equal(schedule_due_usec(&schedule), 6300000);
    schedule.hurry_until_usec = 6000000;
    assert_int_equal(schedule_due_usec(&schedule), 5320000);
}

static void a_slow_probe_rests_however_often_it_is_asked(void **state) {
    struct schedule schedule = {USEC_PER_SEC, .samples = 2, .ended_usec = 100000, .requested = true};
    assert_int_equal(schedule_due_usec(&schedule), 500000);
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_source_holds_nothing_before_or_after_it_is_wanted),
        TEST(only_news_wakes_the_event_loop),
        TEST(a_ticket_is_answered_by_a_sample_that_began_after_it),
        TEST(a_stall_is_unknown_and_the_same_reading_ends_it),
        TEST(a_slow_sample_is_no_stall_once_the_subject_has_answered),
        TEST(a_stalled_first_sample_is_not_a_sample),
        TEST(stopping_cancels_the_call_and_drops_what_it_found),
        TEST(a_source_that_is_wanted_again_waits_for_its_stuck_run),
        TEST(a_retired_sampler_is_a_predecessor_until_it_has_ended),
        TEST(a_start_that_fails_is_unknown_and_is_tried_again),
        TEST(what_is_withheld_comes_afterwards),
        TEST(a_probe_pauses_while_its_occurrences_are_not_taken),
        cmocka_unit_test(samples_fall_on_a_grid_but_for_a_rule_s_own),
        cmocka_unit_test(a_slow_probe_rests_however_often_it_is_asked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
