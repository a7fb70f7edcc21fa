/* Operators edit rules, labels, taints, annotations and Leases, while hosts fail and agents restart. Every
 * write is held to the principle for changes. SIM_SEED picks another history, and SIM_STEPS its length. */
#include "config/compile.h"
#include "model/requests.h"
#include "policy_host.h"
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_STEPS 200000
/* One of the faults of tests/mutations is rare, and about half of all histories miss it. */
#define DEFAULT_SEED "4"
#define STEPS_BETWEEN_CALMS 1500
#define THEIR_VALUE "rma-1234"

/* This takes the place of the built-in rules. They are off here, and parsing them at each reload would be
 * most of the run. */
const struct builtin_file builtin_files[] = {{0}};

static unsigned step_number;
static struct { unsigned raised, dropped, cleared, returned; } totals;

PRINTF(3) static void violation(struct sim *sim, size_t index, const char *format, ...) {
    char text[300];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    host_print_diary(host_of(sim, index));
    oracle_print_debts(&host_of(sim, index)->oracle);
    const char *state =
        json_member_string(json_at(sim->agents[index].node, "metadata.annotations"), STATE_ANNOTATION);
    fprintf(stderr, "The Node's state: %s\n", state ? state : "none");
    fail_msg("step %u, node %zu: %s", step_number, index, text);
}

static unsigned key_number(const struct taint *taint) {
    return (unsigned)(taint->key[1] - '0');
}

/* The taints that are on, and those that a record says are wanted, as during a pause. */
struct taint_set {
    bool has_key[POLICY_KEYS], has_own_key[POLICY_KEYS];
    bool stands[POLICY_KEYS][EFFECT_OTHER];
};

static struct taint_set taint_set_of(const struct node_taint *taints, size_t count,
                                     const struct record *record) {
    struct taint_set set = {0};
    for (size_t i = 0; i < count; i++) {
        const struct taint *taint = &taints[i].taint;
        set.has_key[key_number(taint)] = true;
        if (!streq(taint->value, THEIR_VALUE))
            set.has_own_key[key_number(taint)] = set.stands[key_number(taint)][taint->effect] = true;
    }
    for (size_t i = 0; i < record->rule_count; i++) {
        CLEANUP(taint_clear) struct taint taint = {0};
        assert_true(taint_parse(record->rules[i].taint, &taint, &(struct error){0}) >= 0);
        set.stands[key_number(&taint)][taint.effect] = true;
        set.stands[key_number(&taint)][EFFECT_PREFER_NO_SCHEDULE] = true;
    }
    return set;
}

static void describe_state(const struct node_taint *taints, size_t count, const struct record *record,
                           struct buf *out) {
    for (size_t i = 0; i < count; i++)
        buf_printf(out, " %s%s", taints[i].id, streq(taints[i].taint.value, THEIR_VALUE) ? "(theirs)" : "");
    buf_puts(out, "; firing:");
    for (size_t i = 0; i < record->rule_count; i++)
        buf_printf(out, " %s(%s)", record->rules[i].name, record->rules[i].taint);
    buf_puts(out, "; set aside:");
    for (size_t i = 0; i < record->set_aside_count; i++)
        buf_printf(out, " %s", record->set_aside[i].rule);
}

/* A patch applies only to the view that it was planned from, so this sees every write. */
static void check_plan(struct sim *sim, size_t index) {
    struct oracle *oracle = &host_of(sim, index)->oracle;
    const struct node *node = sim->agents[index].reconciler.node;
    const struct plan *plan = &sim->agents[index].reconciler.plan;
    if (!plan->writes_node)
        return;
    AUTO_BUF struct buf text = {0};
    describe_state(plan->taints, plan->taint_count, &plan->record, &text);
    host_note(sim, index, "  the agent sends taints:%s", text.data);
    oracle_note_write(oracle);
    struct taint_set before = taint_set_of(node->taints, node->taint_count, &node->record);
    struct taint_set after = taint_set_of(plan->taints, plan->taint_count, &plan->record);
    for (unsigned key = 0; key < POLICY_KEYS; key++) {
        for (enum effect effect = 0; effect < EFFECT_OTHER; effect++) {
            if (!after.stands[key][effect] || before.stands[key][effect])
                continue;
            bool is_milder = effect < EFFECT_NO_EXECUTE && before.stands[key][EFFECT_NO_EXECUTE];
            if (!is_milder && !oracle_may_raise(oracle, key, effect))
                violation(sim, index, "it raises k%u:%s, which no rule would raise from the evidence", key,
                          effect_name(effect));
            oracle->has_stood[key][effect] = true;
            totals.raised++;
            if (oracle_find_debtor(oracle, key, DEBT_RETURNING) >= 0)
                totals.returned++;
        }
        if (!before.has_own_key[key] || after.has_key[key])
            continue;
        int rule = oracle_find_debtor(oracle, key, DEBT_DUE);
        if (rule >= 0)
            violation(sim, index, "it drops k%u, whose fault rule %c still covers", key, 'a' + rule);
        totals.dropped++;
    }
}

static void check_ownership(struct sim *sim, size_t index) {
    struct policy_host *host = host_of(sim, index);
    CLEANUP(node_free_at) struct node *node = node_decode(sim->agents[index].node);
    STRV_FOREACH (id, host->their_taints) {
        const struct node_taint *taint = node_find_taint(node, *id);
        if (!taint || !streq(taint->taint.value, THEIR_VALUE))
            violation(sim, index, "it has touched the operator's taint %s", *id);
    }
    for (size_t i = 0; i < node->taint_count; i++)
        if (strv_contains(host->their_taints, node->taints[i].id) ==
            node_has_our_taint(node, node->taints[i].id))
            violation(sim, index, "the record is wrong about who owns %s", node->taints[i].id);
}

static bool is_all_stored(const struct sim *sim, size_t index) {
    const struct sim_agent *agent = &sim->agents[index];
    const struct reconciler *reconciler = &agent->reconciler;
    for (size_t i = 0; i < sim->request_count; i++)
        if (sim->requests[i].agent == index)
            return false;
    for (enum budget budget = 0; budget < BUDGET_COUNT; budget++)
        if (reconciler->plan.needs_slot[budget] && reconciler->planned_slots[budget] == SLOT_PENDING)
            return false;
    return reconciler->node && !reconciler->plan.writes_node && agent->engine->checked &&
           reconciler->planned_generation == agent->engine->generation &&
           streq(reconciler->node->resource_version, json_string(agent->node, "metadata.resourceVersion"));
}

static void note_tainting_rules(struct oracle *oracle, const struct node *node) {
    for (size_t i = 0; i < node->record.rule_count; i++) {
        size_t index = policy_rule_index(node->record.rules[i].name);
        const struct policy_rule *rule = &oracle->rules[index];
        char id[32];
        snprintf(id, sizeof id, "k%u:%s", rule->key, effect_name(rule->effect));
        if (node_has_our_taint(node, id))
            oracle_note_tainting(oracle, index);
    }
}

static void note_what_is_stored(struct sim *sim) {
    for (size_t i = 0; i < SIM_NODES; i++) {
        if (!is_all_stored(sim, i))
            continue;
        note_tainting_rules(&host_of(sim, i)->oracle, sim->agents[i].reconciler.node);
        oracle_note_stored(&host_of(sim, i)->oracle);
    }
}

/* The oracle cannot tell when a clear arrives, so it learns that from the agent, as the operator does. */
static struct listener {
    struct sim *sim;
    size_t index;
} listeners[SIM_NODES];

static void on_finding(void *context, const struct finding *finding, const struct ending *ending) {
    const struct listener *listener = context;
    if (!ending || ending->cause != END_CLEAR)
        return;
    struct policy_host *host = host_of(listener->sim, listener->index);
    host_note(listener->sim, listener->index, "the agent clears %s on %s", finding->rule,
              finding->device ? finding->device : "the node");
    const struct node *node = listener->sim->agents[listener->index].engine->node;
    const char *device = strchr(node->requests[REQUEST_CLEAR], '@');
    if (device && !streq(device + 1, finding->device))
        violation(listener->sim, listener->index, "it clears another device than %s", device + 1);
    size_t rule = policy_rule_index(finding->rule);
    AUTO_FREE char *name = policy_rule_name(&host->loaded, rule);
    bool of_all = node->requests[REQUEST_CLEAR][0] == '*';
    oracle_put_clear(&host->oracle, rule, streq(name, finding->rule), of_all, finding->device);
    totals.cleared++;
}

static void listen_for_clears(struct sim *sim, size_t index) {
    listeners[index] = (struct listener){sim, index};
    sim->agents[index].engine->observer = on_finding;
    sim->agents[index].engine->observer_context = &listeners[index];
}

static void annotate(struct sim *sim, size_t index, enum request request, const char *value) {
    host_note(sim, index, "an operator sets %s to %s", request_key(request), value ? value : "nothing");
    server_annotate(sim, index, request_key(request), value);
}

static void ask_to_clear(struct sim *sim, size_t index) {
    static const char *const devices[] = {"", "", "@sda", "@sdb"};
    AUTO_FREE char *name =
        policy_rule_name(&host_of(sim, index)->on_disk, rng_below(&sim->rng, POLICY_RULES));
    const char *device = devices[rng_below(&sim->rng, 4)];
    AUTO_FREE char *target = xasprintf("%s%s", sim_one_in(sim, 4) ? "*" : name, device);
    annotate(sim, index, REQUEST_CLEAR, target);
}

/* Takes over one of our taints, or else removes those that were taken over. */
static void edit_taints(struct sim *sim, size_t index) {
    struct policy_host *host = host_of(sim, index);
    json_object *taints = json_at(sim->agents[index].node, "spec.taints");
    if (json_length(taints) == 0)
        return;
    if (host->their_taints) {
        host_note(sim, index, "an operator removes their taint");
        for (size_t i = json_length(taints); i-- > 0;)
            if (streq(json_string(json_item(taints, i), "value"), THEIR_VALUE))
                json_object_array_del_idx(taints, i, 1);
        strv_free(TAKE(host->their_taints));
    } else {
        json_object *taint = json_item(taints, rng_below(&sim->rng, json_length(taints)));
        AUTO_FREE char *id = xasprintf("%s:%s", json_string(taint, "key"), json_string(taint, "effect"));
        host_note(sim, index, "an operator gives %s a value of their own", id);
        json_set_string(taint, "value", THEIR_VALUE);
        strv_push(&host->their_taints, id);
    }
    server_commit(sim, index);
}

static void respace_state(struct sim *sim, size_t index) {
    const char *text =
        json_member_string(json_at(sim->agents[index].node, "metadata.annotations"), STATE_ANNOTATION);
    AUTO_JSON json_object *state = text ? json_parse(text, strlen(text)) : NULL;
    if (!state)
        return;
    host_note(sim, index, "an operator writes the state back with spaces");
    server_annotate(sim, index, STATE_ANNOTATION, json_pretty(state));
}

static void delete_leases(struct sim *sim, size_t index) {
    host_note(sim, index, "an operator deletes the node's Leases");
    for (size_t i = sim->lease_count; i-- > 0;)
        if (sim->leases[i].holder == index)
            sim->leases[i] = sim->leases[--sim->lease_count];
}

static void edit_config(struct sim *sim, size_t index) {
    do
        host_note(sim, index, "an operator %s", policy_edit(&host_of(sim, index)->on_disk, &sim->rng));
    while (sim_one_in(sim, 4));
    if (sim_one_in(sim, 4)) {
        sim_restart_agent(sim, index);
    } else {
        host_reload(sim, index);
        sim_run_agent(sim, index);
    }
}

static void act_as_operator(struct sim *sim, size_t index) {
    uint64_t roll = rng_below(&sim->rng, 100);
    if (roll < 55)
        edit_config(sim, index);
    else if (roll < 67)
        server_label(sim, index, POLICY_LABEL, sim_one_in(sim, 2) ? "x" : NULL);
    else if (roll < 85)
        ask_to_clear(sim, index);
    else if (roll < 91)
        annotate(sim, index, REQUEST_PAUSE, sim_one_in(sim, 3) ? "true" : NULL);
    else if (roll < 95)
        edit_taints(sim, index);
    else if (roll < 98)
        respace_state(sim, index);
    else
        delete_leases(sim, index);
}

static void act_as_host(struct sim *sim, size_t index) {
    static const double values[] = {10, 10, 10, 10, 60, 90, NAN};
    size_t place = rng_below(&sim->rng, PLACE_COUNT);
    if (sim_one_in(sim, 25))
        host_reboot(sim, index);
    else if (sim_one_in(sim, 25))
        host_rotate_log(sim, index);
    else if (subject_is_reading(places[place].subject))
        host_sense(sim, index, place, values[rng_below(&sim->rng, 7)]);
    else if (sim_one_in(sim, 3))
        host_log(sim, index, place, (enum grade)rng_below(&sim->rng, GRADE_COUNT));
    sim_run_agent(sim, index);
}

static void step(struct sim *sim) {
    size_t index = rng_below(&sim->rng, SIM_NODES);
    uint64_t roll = rng_below(&sim->rng, 100);
    if (roll < 3)
        act_as_operator(sim, index);
    else if (roll < 8)
        act_as_host(sim, index);
    else
        sim_step(sim);
    /* A latch waits a week for its rule, and the wall clock must not jump past that. */
    sim->now.wall_usec = sim->now.usec;
    note_what_is_stored(sim);
}

static void check_calm_node(struct sim *sim, size_t index) {
    struct oracle *oracle = &host_of(sim, index)->oracle;
    CLEANUP(node_free_at) struct node *node = node_decode(sim->agents[index].node);
    struct taint_set set = taint_set_of(node->taints, node->taint_count, &node->record);
    for (unsigned key = 0; key < POLICY_KEYS; key++) {
        for (enum debt_state state = DEBT_NEW; state <= DEBT_DUE && !set.has_key[key]; state++)
            if (oracle_find_debtor(oracle, key, state) >= 0)
                violation(sim, index, "k%u is not on, though rule %c covers a fault", key,
                          'a' + oracle_find_debtor(oracle, key, state));
        int returning = oracle_find_debtor(oracle, key, DEBT_RETURNING);
        if (returning >= 0 && !set.has_key[key])
            violation(sim, index, "rule %c is back, and its latch on k%u is not", 'a' + returning, key);
        if (set.has_own_key[key] && !oracle_may_keep(oracle, key))
            violation(sim, index, "k%u stays, with no fault behind it", key);
    }
}

static void run_all(struct sim *sim) {
    for (size_t i = 0; i < SIM_NODES; i++)
        sim_run_agent(sim, i);
}

/* Left alone, every node has the taints that are owed and none that is not allowed, and the writes stop. */
static void check_calm(struct sim *sim) {
    for (size_t i = 0; i < SIM_NODES; i++)
        annotate(sim, i, REQUEST_PAUSE, NULL);
    for (unsigned round = 0; round < 3; round++) {
        sim_run_calmly(sim, 15);
        for (size_t i = 0; i < SIM_NODES; i++)
            host_catch_up(sim, i);
        run_all(sim);
    }
    sim_run_calmly(sim, 150);
    uint64_t writes = sim->writes;
    sim_run_calmly(sim, 40);
    run_all(sim);
    if (sim->writes != writes)
        fail_msg("step %u: the writes do not stop", step_number);
    for (size_t i = 0; i < SIM_NODES; i++)
        check_calm_node(sim, i);
    note_what_is_stored(sim);
}

static void no_change_taints_a_healthy_node_or_frees_a_sick_one(void **state) {
    static const struct sim_scenario scenario = {
        .make_engine = host_make_engine,
        .started = listen_for_clears,
        .before_run = host_before_run,
        .before_patch = check_plan,
        .after_write = check_ownership,
    };
    static struct policy_host hosts[SIM_NODES];
    static struct sim sim;
    setenv("SIM_SEED", DEFAULT_SEED, false);
    sim_start(&sim, &scenario, hosts);
    unsigned steps = sim_step_count(DEFAULT_STEPS);
    for (step_number = 1; step_number <= steps; step_number++) {
        step(&sim);
        if (step_number % STEPS_BETWEEN_CALMS == 0)
            check_calm(&sim);
    }
    print_message("%u taints raised, %u dropped, %u findings cleared, %u latches back with their rule\n",
                  totals.raised, totals.dropped, totals.cleared, totals.returned);
    assert_true(totals.raised > steps / 500 && totals.dropped > steps / 1000);
    assert_true(totals.cleared > steps / 5000 && totals.returned > steps / 20000);
    sim_stop(&sim);
    for (size_t i = 0; i < SIM_NODES; i++)
        host_free(&hosts[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_change_taints_a_healthy_node_or_frees_a_sick_one)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
