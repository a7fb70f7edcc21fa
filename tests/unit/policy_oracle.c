#include "policy_oracle.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* A device that was found faulty before a restart is given a moment to show up. */
#define START_MARGIN_USEC (3 * USEC_PER_SEC)

const struct place places[PLACE_COUNT] = {
    {SUBJECT_DISK_LOAD, "sda"},  {SUBJECT_DISK_LOAD, "sdb"},  {SUBJECT_MEMORY},
    {SUBJECT_DISK_LINES, "sda"}, {SUBJECT_DISK_LINES, "sdb"}, {SUBJECT_NODE_LINES},
};

static size_t place_of(size_t fault) {
    return fault / 2 / GRADE_COUNT;
}

static enum grade grade_of(size_t fault) {
    return (enum grade)(fault / 2 % GRADE_COUNT);
}

static bool is_lasting(size_t fault) {
    return fault % 2 == 1;
}

static bool is_reading(size_t fault) {
    return subject_is_reading(places[place_of(fault)].subject);
}

static bool looks_at(const struct policy_rule *rule, size_t place) {
    return rule->subject == places[place].subject && !(rule->skips_sdb && streq(places[place].device, "sdb"));
}

static bool matches(const struct policy_rule *rule, size_t fault) {
    return looks_at(rule, place_of(fault)) && rule->grades[grade_of(fault)];
}

static bool covers(const struct policy_rule *rule, size_t fault) {
    return matches(rule, fault) && (is_lasting(fault) || !rule->has_for);
}

static bool taints(const struct policy_rule *rule) {
    return rule->present && !rule->dry_run;
}

static bool has_lasted(usec_t since_usec, usec_t span_usec, usec_t now_usec) {
    return since_usec != USEC_NEVER && now_usec - since_usec >= span_usec;
}

/* The upper bound. */

static bool is_cleared(const struct oracle *oracle, size_t rule, size_t fault) {
    const struct fault_history *history = &oracle->now.faults[fault];
    bool in_log = !is_reading(fault) && history->seen > oracle->boot_tick;
    /* With no place in a log to tell them apart, another rule's finding of the fault is as good as new. */
    for (size_t i = 0; i < POLICY_RULES && !in_log; i++)
        if (history->witnesses[i])
            return false;
    return history->cleared[rule] > history->seen && !history->has_twin[rule];
}

static bool is_in_force(const struct oracle *oracle, size_t rule, size_t fault) {
    const struct fault_history *history = &oracle->now.faults[fault];
    return history->seen > history->surely_over[oracle->rules[rule].ends] && !is_cleared(oracle, rule, fault);
}

static bool would_raise(const struct oracle *oracle, size_t index) {
    const struct policy_rule *rule = &oracle->rules[index];
    for (size_t fault = 0; fault < FAULT_COUNT; fault++)
        if (covers(rule, fault) && is_in_force(oracle, index, fault))
            return true;
    return rule->subject == SUBJECT_LABEL;
}

/* Whether the rule cannot tell that a taint which is on is wrong: it is unknown, or lacks only its `for`. */
static bool cannot_refute(const struct oracle *oracle, size_t index) {
    const struct policy_rule *rule = &oracle->rules[index];
    for (size_t fault = 0; fault < FAULT_COUNT; fault++) {
        size_t place = place_of(fault);
        if (matches(rule, fault) && is_in_force(oracle, index, fault))
            return true;
        if (is_reading(fault) && looks_at(rule, place) && isnan(oracle->readings[place]))
            return true;
    }
    return rule->subject == SUBJECT_LABEL;
}

static void note_allowed(struct oracle *oracle) {
    for (size_t i = 0; oracle->has_rules && i < POLICY_RULES; i++) {
        const struct policy_rule *rule = &oracle->rules[i];
        bool *allowed = oracle->allowed[rule->key];
        if (!taints(rule))
            continue;
        allowed[rule->effect] = allowed[rule->effect] || would_raise(oracle, i);
        /* To put back what a rule's absence took off, or a milder form of it, is not to raise it. */
        bool stood = false;
        for (int effect = EFFECT_NO_EXECUTE; effect >= 0 && cannot_refute(oracle, i); effect--) {
            stood = stood || oracle->has_stood[rule->key][effect];
            if (stood && effect <= (int)rule->effect)
                allowed[effect] = true;
        }
    }
}

bool oracle_may_raise(const struct oracle *oracle, unsigned key, enum effect effect) {
    const bool *allowed = oracle->allowed[key];
    /* The budget softens a hard taint. */
    if (effect == EFFECT_PREFER_NO_SCHEDULE && (allowed[EFFECT_NO_SCHEDULE] || allowed[EFFECT_NO_EXECUTE]))
        return true;
    return allowed[effect];
}

bool oracle_may_keep(const struct oracle *oracle, unsigned key) {
    for (size_t i = 0; i < POLICY_RULES; i++)
        if (taints(&oracle->rules[i]) && oracle->keys_had[i][key] && cannot_refute(oracle, i))
            return true;
    return false;
}

/* The lower bound. */

static void owe(struct oracle *oracle, size_t index, size_t fault) {
    const struct policy_rule *rule = &oracle->rules[index];
    struct debt *debt = &oracle->now.debts[index][fault];
    if (!oracle->has_rules || !taints(rule) || !covers(rule, fault))
        return;
    if (debt->state == DEBT_NONE)
        *debt = (struct debt){DEBT_NEW, rule->key};
    debt->ends = rule->ends;
    debt->seen = oracle->now.faults[fault].seen;
}

static bool may_be_over(const struct oracle *oracle, const struct debt *debt, enum ends ends, size_t fault,
                        usec_t now_usec) {
    const struct fault_history *history = &oracle->now.faults[fault];
    if (ends == ENDS_AFTER_HOLD)
        return has_lasted(history->false_usec, POLICY_HOLD_USEC, now_usec);
    if (ends == ENDS_BY_HAND || debt->seen > oracle->boot_tick)
        return false;
    return !is_reading(fault) || history->false_usec != USEC_NEVER || debt->state != DEBT_DUE;
}

static enum ends shorter(enum ends a, enum ends b) {
    return a < b ? a : b;
}

/* The fault is still covered if some other rule has the same taint for it. */
static void pass_on(struct oracle *oracle, const struct debt *debt, size_t fault) {
    for (size_t i = 0; i < POLICY_RULES; i++) {
        const struct policy_rule *heir = &oracle->rules[i];
        struct debt *its = &oracle->now.debts[i][fault];
        if (taints(heir) && covers(heir, fault) && heir->key == debt->key && its->state == DEBT_NONE &&
            oracle->now.faults[fault].excused[i] < oracle->now.faults[fault].seen)
            *its = (struct debt){DEBT_DUE, debt->key, shorter(debt->ends, heir->ends), debt->written,
                                 debt->seen};
    }
}

static void follow_rule(struct debt *debt, const struct policy_rule *rule, size_t fault) {
    debt->ends = shorter(debt->ends, rule->ends);
    if (!covers(rule, fault) || rule->key != debt->key)
        debt->state = DEBT_NONE;
    else if (!taints(rule))
        debt->state = debt->ends == ENDS_AFTER_HOLD ? DEBT_NONE : DEBT_SUSPENDED;
    else if (debt->state == DEBT_SUSPENDED)
        debt->state = DEBT_RETURNING;
}

int oracle_find_debtor(const struct oracle *oracle, unsigned key, enum debt_state state) {
    for (int i = 0; i < POLICY_RULES; i++)
        for (size_t fault = 0; fault < FAULT_COUNT; fault++)
            if (oracle->now.debts[i][fault].state == state && oracle->now.debts[i][fault].key == key)
                return i;
    return -1;
}

void oracle_note_tainting(struct oracle *oracle, size_t rule) {
    for (size_t fault = 0; fault < FAULT_COUNT; fault++) {
        struct debt *debt = &oracle->now.debts[rule][fault];
        if (debt->state == DEBT_NEW || debt->state == DEBT_RETURNING)
            debt->state = DEBT_DUE;
    }
}

void oracle_note_write(struct oracle *oracle) {
    for (size_t i = 0; i < POLICY_RULES; i++)
        for (size_t fault = 0; fault < FAULT_COUNT; fault++)
            oracle->now.debts[i][fault].written = true;
}

/* What happens on the node. */

static bool is_same_rule(const struct policy_rule *a, const struct policy_rule *b) {
    return a->birth == b->birth && a->name == b->name && taints(a) == taints(b) && a->subject == b->subject &&
           a->grades[GRADE_MILD] == b->grades[GRADE_MILD] && a->skips_sdb == b->skips_sdb;
}

/* What a longer latch has kept may get the whole of its new hold. */
static void shorten_latch(struct fault_history *history, enum ends from, enum ends to) {
    if (history->surely_over[from] < history->surely_over[to])
        history->surely_over[to] = history->surely_over[from];
}

/* So may what it hands to another rule with its key, when it no longer taints for that fault itself. */
static void shorten_for_heirs(struct oracle *oracle, const struct policy_rule *before, size_t index,
                              size_t fault) {
    const struct policy_rule *rule = &oracle->rules[index];
    if (!taints(before) || (taints(rule) && matches(rule, fault) && rule->key == before->key))
        return;
    for (size_t i = 0; i < POLICY_RULES; i++) {
        const struct policy_rule *heir = &oracle->rules[i];
        if (!taints(heir) || !matches(heir, fault) || heir->key != before->key)
            continue;
        shorten_latch(&oracle->now.faults[fault], before->ends, heir->ends);
        shorten_latch(&oracle->stored.faults[fault], before->ends, heir->ends);
    }
}

void oracle_put_rules(struct oracle *oracle, const struct policy *policy, bool has_label, usec_t now_usec) {
    struct policy_rule before[POLICY_RULES];
    memcpy(before, oracle->rules, sizeof before);
    for (size_t i = 0; i < POLICY_RULES; i++) {
        oracle->rules[i] = policy_rule_on_node(policy, i, has_label);
        oracle->keys_had[i][oracle->rules[i].key] = true;
        if (!oracle->has_rules || !is_same_rule(&before[i], &oracle->rules[i]))
            oracle->rule_usec[i] = now_usec;
    }
    for (size_t fault = 0; fault < FAULT_COUNT; fault++) {
        struct debt debts[POLICY_RULES];
        for (size_t i = 0; i < POLICY_RULES; i++) {
            struct debt *debt = &oracle->now.debts[i][fault];
            debts[i] = *debt;
            if (matches(&before[i], fault)) {
                shorten_latch(&oracle->now.faults[fault], before[i].ends, oracle->rules[i].ends);
                shorten_latch(&oracle->stored.faults[fault], before[i].ends, oracle->rules[i].ends);
                shorten_for_heirs(oracle, &before[i], i, fault);
            }
            if (before[i].birth != oracle->rules[i].birth)
                debt->state = DEBT_NONE;
            if (debt->state != DEBT_NONE)
                follow_rule(debt, &oracle->rules[i], fault);
        }
        for (size_t i = 0; i < POLICY_RULES; i++) {
            if (debts[i].state == DEBT_DUE && oracle->now.debts[i][fault].state != DEBT_DUE)
                pass_on(oracle, &debts[i], fault);
            if (before[i].birth != oracle->rules[i].birth) {
                oracle->now.faults[fault].cleared[i] = oracle->stored.faults[fault].cleared[i] = 0;
                oracle->now.faults[fault].excused[i] = oracle->stored.faults[fault].excused[i] = 0;
            }
        }
    }
    oracle->has_rules = true;
    oracle->disturbed_usec = now_usec;
}

/* Of two rules that differ only in name, either may be the other renamed. So it takes a clear of both. */
static void note_twins(struct oracle *oracle, size_t fault) {
    struct fault_history *history = &oracle->now.faults[fault];
    for (size_t i = 0; i < POLICY_RULES; i++) {
        for (size_t j = 0; j < POLICY_RULES && history->cleared[i] > history->seen; j++) {
            const struct policy_rule *a = &oracle->rules[i], *b = &oracle->rules[j];
            history->has_twin[i] =
                history->has_twin[i] || (history->cleared[j] < history->seen && matches(b, fault) &&
                                         a->key == b->key && a->ends == b->ends);
        }
    }
}

static void note_witnesses(struct oracle *oracle, size_t fault) {
    for (size_t i = 0; i < POLICY_RULES; i++)
        if (!oracle->has_rules || matches(&oracle->rules[i], fault))
            oracle->now.faults[fault].witnesses[i] = true;
}

static void keep_since(usec_t *since_usec, bool holds, usec_t now_usec) {
    *since_usec = holds ? usec_min(*since_usec, now_usec) : USEC_NEVER;
}

void oracle_put_reading(struct oracle *oracle, size_t place, double value, usec_t now_usec) {
    oracle->readings[place] = value;
    for (size_t fault = 0; fault < FAULT_COUNT; fault++) {
        if (place_of(fault) != place)
            continue;
        double threshold = grade_of(fault) == GRADE_MILD ? 50 : 80;
        keep_since(&oracle->now.faults[fault].true_usec, value > threshold, now_usec);
        keep_since(&oracle->now.faults[fault].false_usec, value <= threshold, now_usec);
    }
}

void oracle_put_line(struct oracle *oracle, size_t place, enum grade grade, usec_t logged_usec, bool news) {
    size_t fault = (place * GRADE_COUNT + grade) * 2;
    note_witnesses(oracle, fault);
    if (!news)
        return;
    oracle->now.faults[fault].seen = ++oracle->tick;
    oracle->now.faults[fault].false_usec = logged_usec;
    for (size_t i = 0; i < POLICY_RULES; i++)
        owe(oracle, i, fault);
}

void oracle_put_clear(struct oracle *oracle, size_t rule, bool current, bool of_all, const char *device) {
    for (size_t fault = 0; fault < FAULT_COUNT; fault++) {
        if (!streq(places[place_of(fault)].device, device))
            continue;
        /* It is one fault, so its clear may also end what other rules have set aside. */
        for (size_t i = 0; i < POLICY_RULES; i++)
            if (i == rule || of_all || oracle->now.debts[i][fault].state != DEBT_DUE)
                oracle->now.debts[i][fault].state = DEBT_NONE;
        if (current)
            oracle->now.faults[fault].excused[rule] = ++oracle->tick;
        if (current && oracle->rules[rule].present && matches(&oracle->rules[rule], fault)) {
            oracle->now.faults[fault].cleared[rule] = ++oracle->tick;
            oracle->now.faults[fault].witnesses[rule] = false;
            oracle->now.faults[fault].has_twin[rule] = false;
        }
    }
}

static void advance_reading(struct oracle *oracle, size_t fault, usec_t now_usec) {
    struct fault_history *history = &oracle->now.faults[fault];
    usec_t span_usec = is_lasting(fault) ? POLICY_FOR_USEC : 0;
    if (!has_lasted(history->true_usec, span_usec, now_usec))
        return;
    history->seen = ++oracle->tick;
    note_witnesses(oracle, fault);
    for (size_t i = 0; i < POLICY_RULES; i++)
        if (has_lasted(oracle->rule_usec[i], span_usec, now_usec))
            owe(oracle, i, fault);
}

/* A reboot may give devices other names, so it takes all of them to show that a fault is gone. */
static bool is_healthy_everywhere(const struct oracle *oracle, size_t fault) {
    for (size_t other = 0; other < FAULT_COUNT; other++)
        if (places[place_of(other)].subject == places[place_of(fault)].subject &&
            oracle->now.faults[other].false_usec == USEC_NEVER)
            return false;
    return true;
}

static void note_endings(struct oracle *oracle, size_t fault, usec_t now_usec) {
    struct fault_history *history = &oracle->now.faults[fault];
    usec_t settled_usec = oracle->disturbed_usec + START_MARGIN_USEC;
    bool rebooted = history->seen < oracle->boot_tick;
    if (rebooted && (now_usec < settled_usec || (is_reading(fault) && !is_healthy_everywhere(oracle, fault))))
        return;
    if (has_lasted(usec_max(history->false_usec, settled_usec), POLICY_HOLD_USEC, now_usec))
        history->surely_over[ENDS_AFTER_HOLD] = ++oracle->tick;
    if (rebooted)
        history->surely_over[ENDS_AT_REBOOT] = ++oracle->tick;
}

void oracle_advance(struct oracle *oracle, bool checked, usec_t now_usec) {
    if (!checked)
        oracle->disturbed_usec = now_usec;
    for (size_t fault = 0; fault < FAULT_COUNT; fault++) {
        note_twins(oracle, fault);
        if (is_reading(fault))
            advance_reading(oracle, fault, now_usec);
        if (oracle->has_rules && checked)
            note_endings(oracle, fault, now_usec);
        for (size_t i = 0; i < POLICY_RULES; i++) {
            struct debt *debt = &oracle->now.debts[i][fault];
            if (debt->state == DEBT_NONE)
                continue;
            /* Where the latch has been edited, either may end the fault. */
            if (may_be_over(oracle, debt, debt->ends, fault, now_usec) ||
                may_be_over(oracle, debt, oracle->rules[i].ends, fault, now_usec))
                debt->state = DEBT_NONE;
        }
    }
    note_allowed(oracle);
}

void oracle_note_stored(struct oracle *oracle) {
    oracle->stored = oracle->now;
    memset(oracle->allowed, 0, sizeof oracle->allowed);
    note_allowed(oracle);
}

/* What the agent had not stored on the Node may or may not have been lost. */
static void doubt_unstored(struct oracle *oracle, size_t fault) {
    struct fault_history *history = &oracle->now.faults[fault];
    const struct fault_history *stored = &oracle->stored.faults[fault];
    memcpy(history->surely_over, stored->surely_over, sizeof stored->surely_over);
    memcpy(history->cleared, stored->cleared, sizeof stored->cleared);
    memcpy(history->excused, stored->excused, sizeof stored->excused);
    for (size_t i = 0; i < POLICY_RULES; i++) {
        struct debt *debt = &oracle->now.debts[i][fault];
        const struct debt *stored_debt = &oracle->stored.debts[i][fault];
        if (stored->witnesses[i])
            history->witnesses[i] = true;
        if (stored_debt->state != debt->state || stored_debt->key != debt->key)
            debt->state = DEBT_NONE;
        /* A reading that gets worse, or a line that prolongs a quiet time, causes no write of its own. */
        if (!stored_debt->written && (is_reading(fault) || stored_debt->ends == ENDS_AFTER_HOLD))
            debt->state = DEBT_NONE;
        debt->ends = shorter(debt->ends, stored_debt->ends);
    }
}

void oracle_restart(struct oracle *oracle, usec_t now_usec) {
    for (size_t fault = 0; fault < FAULT_COUNT; fault++)
        doubt_unstored(oracle, fault);
    for (size_t place = 0; place < PLACE_COUNT; place++)
        if (subject_is_reading(places[place].subject))
            oracle_put_reading(oracle, place, NAN, now_usec);
    oracle->has_rules = false;
}

void oracle_reboot(struct oracle *oracle) {
    oracle->boot_tick = ++oracle->tick;
}

void oracle_print_debts(const struct oracle *oracle) {
    static const char *const states[] = {"none", "new", "due", "suspended", "returning"};
    for (int i = 0; i < POLICY_RULES; i++) {
        for (size_t fault = 0; fault < FAULT_COUNT; fault++) {
            const struct debt *debt = &oracle->now.debts[i][fault];
            const struct place *place = &places[place_of(fault)];
            const char *device = place->device ? place->device : "the node";
            if (debt->state != DEBT_NONE)
                fprintf(stderr, "Rule %c owes k%u (%s) for %s of %s, grade %d%s.\n", 'a' + i, debt->key,
                        states[debt->state], subject_text(place->subject), device, (int)grade_of(fault),
                        is_lasting(fault) ? ", lasting" : "");
        }
    }
}
