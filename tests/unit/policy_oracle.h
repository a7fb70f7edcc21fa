/* What the principle for changes allows on one node, worked out from the host's history and the rules as
 * written. It knows nothing of how the engine carries findings over.
 *
 * The principle leaves a margin, so there are two bounds.
 *  - A taint is allowed if a rule, had it always been there, could have it on now.
 *  - A taint is owed if a rule has certainly raised it, the rules still cover its fault, and nothing has
 *    ended that fault. */
#pragma once

#include "policy_rules.h"

/* Where a fault can be: a subject, and a device or the node. */
struct place {
    enum subject subject;
    const char *device;
};

#define PLACE_COUNT 6
extern const struct place places[PLACE_COUNT];

/* A fault is a place and a grade. For a reading, it is also whether it has lasted POLICY_FOR_USEC. */
#define FAULT_COUNT (PLACE_COUNT * GRADE_COUNT * 2)

/* Times that are only compared are ticks of oracle.tick. */
struct fault_history {
    uint64_t seen;
    uint64_t surely_over[ENDS_COUNT]; /* no rule with this latch can still be firing on what came before */
    uint64_t cleared[POLICY_RULES];   /* for that rule */
    uint64_t excused[POLICY_RULES];   /* the same, but also while the rule was away or did not match */
    bool has_twin[POLICY_RULES];      /* which was not cleared with it */
    bool witnesses[POLICY_RULES];     /* the rules that may have a finding of it */
    usec_t true_usec, false_usec;     /* since when, or USEC_NEVER; for a line, false since it was logged */
};

enum debt_state {
    DEBT_NONE,
    DEBT_NEW,       /* the taint must come on */
    DEBT_DUE,       /* it is on, and must not go */
    DEBT_SUSPENDED, /* a latch whose rule is away */
    DEBT_RETURNING, /* its rule is back, so the taint must come back */
};

struct debt {
    enum debt_state state;
    unsigned key;
    enum ends ends;
    bool written;  /* the Node has been written since it arose */
    uint64_t seen; /* when a rule last saw the fault. With no rule for it, its source does not even run. */
};

struct ledger {
    struct fault_history faults[FAULT_COUNT];
    struct debt debts[POLICY_RULES][FAULT_COUNT];
};

struct oracle {
    struct ledger now;
    struct ledger stored; /* when the Node last held all that the agent knew */
    uint64_t tick, boot_tick;
    double readings[PLACE_COUNT]; /* as the agent was told them */

    bool has_rules; /* the agent has seen its Node's labels */
    struct policy_rule rules[POLICY_RULES];
    usec_t rule_usec[POLICY_RULES]; /* since when each is as it is */
    bool keys_had[POLICY_RULES][POLICY_KEYS];
    usec_t disturbed_usec; /* the latest restart or change, at which a hold may start again */

    bool allowed[POLICY_KEYS][EFFECT_OTHER]; /* at some time since `stored` */
    bool has_stood[POLICY_KEYS][EFFECT_OTHER];
};

void oracle_restart(struct oracle *oracle, usec_t now_usec);
void oracle_reboot(struct oracle *oracle);
void oracle_put_rules(struct oracle *oracle, const struct policy *policy, bool has_label, usec_t now_usec);
void oracle_put_reading(struct oracle *oracle, size_t place, double value, usec_t now_usec);
/* Call when the agent reads a line. It is `news` the first time. */
void oracle_put_line(struct oracle *oracle, size_t place, enum grade grade, usec_t logged_usec, bool news);
/* The agent has cleared a finding of this rule. `current` says that it had the rule's present name, and
 * `of_all` that the operator asked to clear every rule. */
void oracle_put_clear(struct oracle *oracle, size_t rule, bool current, bool of_all, const char *device);
/* Call whenever the agent decides. It is `checked` once it has read all its sources. */
void oracle_advance(struct oracle *oracle, bool checked, usec_t now_usec);
void oracle_note_stored(struct oracle *oracle);

bool oracle_may_raise(const struct oracle *oracle, unsigned key, enum effect effect);
bool oracle_may_keep(const struct oracle *oracle, unsigned key);
/* The rule that owes a taint with this key in this state, or -1. */
int oracle_find_debtor(const struct oracle *oracle, unsigned key, enum debt_state state);
/* The Node has this rule's taint. */
void oracle_note_tainting(struct oracle *oracle, size_t rule);
/* The agent has sent the Node a new record. */
void oracle_note_write(struct oracle *oracle);
void oracle_print_debts(const struct oracle *oracle);
