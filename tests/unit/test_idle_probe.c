/* A probe with nothing to watch has no thread, and gets one again when it is asked. */
#include "sample/sampler.h"
#include "unit.h"

#include <dirent.h>
#include <sys/eventfd.h>

static struct {
    atomic_int opens, closes, samples;
    atomic_bool has_hardware, saw_hardware;
} fake;

static void *fake_open(const struct probe_env *env, const struct probe_args *args) {
    fake.opens++;
    return NULL;
}

static void fake_sample(void *state, usec_t now_usec, struct readings *out) {
    fake.saw_hardware = fake.has_hardware;
    fake.samples++;
}

static bool fake_is_idle(void *state) {
    return !fake.saw_hardware;
}

static void fake_close(void *state) {
    fake.closes++;
}

static const struct probe probe_fake = {
    .name = "fake",
    .blocking = true,
    .open = fake_open,
    .sample = fake_sample,
    .close = fake_close,
    .is_idle = fake_is_idle,
};

static size_t count_threads(void) {
    DIR *folder = opendir("/proc/self/task");
    size_t count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static void the_thread_comes_and_goes_with_the_hardware(void **state) {
    const struct source source = {&probe_fake, "fake", .period_usec = 10 * USEC_PER_MSEC};
    const struct probe_env env = {.host = &(struct host){0}};
    AUTO_CLOSE int notify_fd = eventfd(0, EFD_NONBLOCK);
    struct sampler *sampler = sampler_new(&source, &env, notify_fd);
    fake.has_hardware = true;
    sampler_configure(sampler, true, source.period_usec);
    AWAIT(sampler_has_sampled(sampler));
    size_t while_watching = count_threads();

    fake.has_hardware = false;
    AWAIT(count_threads() == while_watching - 1);
    usec_t parked_usec = clock_monotonic_usec();
    assert_true(sampler_sampled_usec(sampler) >= parked_usec);

    fake.has_hardware = true;
    int samples = fake.samples;
    sampler_request(sampler);
    AWAIT(fake.samples > samples + 3);

    fake.has_hardware = false;
    AWAIT(count_threads() == while_watching - 1);
    assert_true(sampler_free(sampler, 0));
    assert_int_equal(fake.opens, 1);
    assert_int_equal(fake.closes, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_thread_comes_and_goes_with_the_hardware)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
