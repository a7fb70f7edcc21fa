/* Four sources on one pacer. Also run under ThreadSanitizer. */
#include "sample/sampler.h"
#include "unit.h"

#include <sys/eventfd.h>
#include <unistd.h>

#define PATIENCE_USEC USEC_PER_MIN
#define PERIOD_USEC (20 * USEC_PER_MSEC)

static struct fake {
    atomic_int samples, value, thread;
    atomic_bool hangs, is_hanging, is_open, is_absent, is_hidden;
    struct sampler *sampler;
} fakes[4];
static struct fake *const disk = &fakes[0], *const other_disk = &fakes[1], *const memory = &fakes[2],
                          *const sensor = &fakes[3];

static void *fake_open(const struct probe_env *env, const struct probe_args *args) {
    struct fake *fake = &fakes[args->name[0] - '0'];
    fake->is_open = true;
    return fake;
}

static void fake_sample(void *state, usec_t now_usec, struct readings *out) {
    struct fake *fake = state;
    while (fake->hangs) {
        fake->is_hanging = true;
        poll(NULL, 0, 1);
    }
    fake->is_hanging = false;
    if (fake->is_hidden)
        readings_not_watched(out, 0, NULL, "use a physical machine", "there is no sensor");
    else if (!fake->is_absent)
        readings_add(out, 0, NULL, fake->value, NAN, NULL);
    fake->thread = gettid();
    fake->samples++;
}

static void fake_close(void *state) {
    ((struct fake *)state)->is_open = false;
}

static const struct signal_def signals[] = {{".value"}};
#define FAKE                                                                                                 \
    .signals = signals, .signal_count = 1, .open = fake_open, .sample = fake_sample, .close = fake_close
static const struct probe probe_disk = {"disk", FAKE, .blocking = true, .quick = true};
static const struct probe probe_memory = {"memory", FAKE};
static const struct probe probe_sensor = {"sensor", FAKE, .blocking = true};

static const struct host host;
static const struct probe_env env = {.host = &host};
static sd_event *event;
static struct pacer *pacer;
static int notify_fd;
static struct readings readings;

static void turn(void) {
    sd_event_run(event, USEC_PER_MSEC);
    for (size_t i = 0; i < ARRAY_LEN(fakes); i++)
        sampler_collect(fakes[i].sampler, clock_monotonic_usec(), &readings, &(usec_t){USEC_NEVER});
}

#define AWAIT_TURNING(condition) AWAIT_WITH(turn(), condition)

static bool share_a_thread(void) {
    int thread = disk->thread;
    return thread != 0 && thread == other_disk->thread && thread == memory->thread &&
           thread == sensor->thread;
}

static bool was_notified(void) {
    return eventfd_read(notify_fd, &(eventfd_t){0}) == 0;
}

static int set_up(void **state) {
    static char *const names[] = {"0", "1", "2", "3"};
    const struct probe *probes[] = {&probe_disk, &probe_disk, &probe_memory, &probe_sensor};
    memset(fakes, 0, sizeof fakes);
    sensor->is_absent = true;
    assert_true(sd_event_new(&event) >= 0);
    pacer = pacer_new(event);
    notify_fd = eventfd(0, EFD_NONBLOCK);
    for (size_t i = 0; i < ARRAY_LEN(fakes); i++) {
        struct source source = {probes[i], names[i]};
        fakes[i].sampler = sampler_new(&source, &env, notify_fd);
        sampler_set_pacer(fakes[i].sampler, pacer);
        sampler_configure(fakes[i].sampler, true, PERIOD_USEC);
    }
    AWAIT_TURNING(share_a_thread());
    return 0;
}

static int tear_down(void **state) {
    disk->hangs = sensor->hangs = false;
    for (size_t i = 0; i < ARRAY_LEN(fakes); i++)
        assert_true(sampler_free(fakes[i].sampler, PATIENCE_USEC));
    pacer_free(pacer, PATIENCE_USEC);
    event = sd_event_unref(event);
    close_at(&notify_fd);
    readings_free(&readings);
    return 0;
}

static void only_a_tripped_wire_wakes_the_event_loop(void **state) {
    struct tripwires wires = {.are_set = true};
    *ARRAY_PUSH(wires.items, wires.count) = (struct tripwire){.op = OP_GREATER, .threshold = 10};
    sampler_set_tripwires(memory->sampler, wires);
    int samples = memory->samples;
    AWAIT(memory->samples > samples + 2);
    was_notified();

    memory->value = 5;
    samples = memory->samples;
    AWAIT(memory->samples > samples + 2);
    assert_false(was_notified());
    assert_true(sampler_collect(memory->sampler, clock_monotonic_usec(), &readings, &(usec_t){USEC_NEVER}));
    assert_int_equal(readings.items[0].value, 5);

    memory->value = 11;
    AWAIT(was_notified());
}

static void the_others_go_on_while_one_hangs_and_share_again_afterwards(void **state) {
    disk->hangs = true;
    AWAIT_TURNING(disk->is_hanging);
    int disk_samples = other_disk->samples, memory_samples = memory->samples;
    int sensor_samples = sensor->samples;
    AWAIT_TURNING(sensor->samples > sensor_samples + 2);
    AWAIT_TURNING(other_disk->samples > disk_samples + 2 && memory->samples > memory_samples + 2);
    assert_int_equal(memory->thread, gettid());
    disk->hangs = false;
    AWAIT_TURNING(share_a_thread());
}

static void stop_while_it_hangs(struct fake *fake) {
    fake->hangs = true;
    AWAIT_TURNING(fake->is_hanging);
    sampler_configure(fake->sampler, false, PERIOD_USEC);
    int samples = memory->samples;
    AWAIT_TURNING(memory->samples > samples + 5);
    assert_true(fake->is_open);
    fake->hangs = false;
    AWAIT_TURNING(sampler_is_off(fake->sampler));
    assert_false(fake->is_open);
}

static void a_quick_probe_is_not_closed_under_the_pacer(void **state) {
    stop_while_it_hangs(disk);
}

static void nor_is_one_that_had_given_up_its_thread(void **state) {
    stop_while_it_hangs(sensor);
}

static void hardware_has_a_thread_of_its_own_while_it_is_there(void **state) {
    sensor->is_absent = false;
    int samples = sensor->samples;
    AWAIT_TURNING(sensor->samples > samples + 2);
    assert_int_not_equal(sensor->thread, memory->thread);
    sensor->is_absent = true;
    AWAIT_TURNING(share_a_thread());
}

static void hardware_that_cannot_be_watched_needs_no_thread(void **state) {
    sensor->is_absent = false;
    AWAIT_TURNING(sensor->thread != memory->thread);
    sensor->is_hidden = true;
    AWAIT_TURNING(share_a_thread());
}

static void a_shorter_period_does_not_wait_for_the_longer_one(void **state) {
    for (size_t i = 0; i < ARRAY_LEN(fakes); i++)
        sampler_configure(fakes[i].sampler, true, USEC_PER_HOUR);
    poll(NULL, 0, 50);
    int samples = disk->samples;
    sampler_configure(disk->sampler, true, PERIOD_USEC);
    AWAIT_TURNING(disk->samples > samples + 2);
}

static void readings_that_have_waited_do_not_hide_a_stall(void **state) {
    int samples = disk->samples;
    disk->value = 1;
    AWAIT(disk->samples > samples + 1);
    disk->hangs = true;
    AWAIT(disk->is_hanging);
    usec_t now_usec = clock_monotonic_usec(), deadline_usec = USEC_NEVER;
    assert_true(sampler_collect(disk->sampler, now_usec, &readings, &deadline_usec));
    assert_in_range(deadline_usec, 0, now_usec + 5 * USEC_PER_SEC);
}

static void the_event_loop_does_not_wait_for_the_pacer(void **state) {
    memory->hangs = true;
    AWAIT(memory->is_hanging);
    int samples = disk->samples;
    AWAIT_TURNING(disk->samples > samples + 5);
    memory->hangs = false;
}

static void a_round_that_a_new_period_starts_can_be_late(void **state) {
    for (size_t i = 0; i < ARRAY_LEN(fakes); i++)
        sampler_configure(fakes[i].sampler, true, USEC_PER_HOUR);
    poll(NULL, 0, 50);
    disk->hangs = true;
    int samples = memory->samples;
    sampler_configure(disk->sampler, true, PERIOD_USEC);
    sampler_configure(memory->sampler, true, PERIOD_USEC);
    AWAIT_TURNING(memory->samples > samples + 2);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(only_a_tripped_wire_wakes_the_event_loop),
        TEST(the_others_go_on_while_one_hangs_and_share_again_afterwards),
        TEST(a_quick_probe_is_not_closed_under_the_pacer),
        TEST(nor_is_one_that_had_given_up_its_thread),
        TEST(hardware_has_a_thread_of_its_own_while_it_is_there),
        TEST(hardware_that_cannot_be_watched_needs_no_thread),
        TEST(a_shorter_period_does_not_wait_for_the_longer_one),
        TEST(readings_that_have_waited_do_not_hide_a_stall),
        TEST(the_event_loop_does_not_wait_for_the_pacer),
        TEST(a_round_that_a_new_period_starts_can_be_late),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
