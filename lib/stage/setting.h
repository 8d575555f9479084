/* Settings as tables. Each is one row, from which parsing, defaults, limits and the comparison of
 * two jobs all follow. Nothing here is collective. */
#ifndef SF_STAGE_SETTING_H
#define SF_STAGE_SETTING_H

#include "store/record.h"

enum { SF_MAX_NUMBERS = 1000 };

/* A setting that is a list of numbers. */
typedef struct {
    double *items;
    size_t count;
} sf_numbers;

typedef struct {
    double lowest, highest;
    bool excludes_lowest, excludes_highest;
    const char *(*choice)(size_t index); /* the name at `index`, or null past the last */
    const char *former_default;          /* what format 1 recorded for today's default, or null */
} sf_domain;

/* The domain of a setting whose type is its only limit. */
/* clang-format off */
#define SF_ANY {.choice = NULL}
/* clang-format on */

typedef struct {
    /* Empty text means "none". The message of a failure says what the value should be. */
    sf_status (*parse)(const char *text, const sf_domain *domain, void *value, sf_error *error);
    char *(*format)(const void *value, const sf_domain *domain); /* null if never needed */
    void (*clear)(void *value);                                  /* null if it owns nothing */
} sf_value_type;

extern const sf_value_type sf_text_setting;     /* char *, or null */
extern const sf_value_type sf_list_setting;     /* sf_strings */
extern const sf_value_type sf_number_setting;   /* double */
extern const sf_value_type sf_auto_setting;     /* double, or NaN for `auto` */
extern const sf_value_type sf_numbers_setting;  /* sf_numbers, of at most SF_MAX_NUMBERS */
extern const sf_value_type sf_integer_setting;  /* int64_t */
extern const sf_value_type sf_boolean_setting;  /* bool */
extern const sf_value_type sf_choice_setting;   /* int: an index, or −1 */
extern const sf_value_type sf_choices_setting;  /* unsigned: a bit for each index */
extern const sf_value_type sf_size_setting;     /* double: bytes, or 0 for none */
extern const sf_value_type sf_duration_setting; /* double: seconds */

/* What a change to a setting means for a job that has begun. */
typedef enum {
    SF_FIXED,        /* it makes another job */
    SF_MAY_RISE,     /* the stage's results are also a state, from which it then carries on */
    SF_ACTS_ON_SUMS, /* and not on the rows, so `update` and `merge` may change it */
    SF_FREE          /* the results do not depend on it */
} sf_setting_change;

typedef struct {
    const char *key, *otherwise; /* the second is the default, as a user would type it */
    const sf_value_type *type;
    size_t offset; /* of the value in its structure */
    sf_setting_change change;
    sf_domain domain;
} sf_setting;

/* What a stage's settings may depend on in the rest of the job file. */
typedef struct {
    bool has_weights, has_signed_weights;
    double validation_share; /* of every part of the table, or 0 if there is no such share */
    bool holds_rows_out;     /* for validation, in any way but by folds */
    size_t folds;            /* or 0 */
    int64_t seed;            /* of [validation] */
    uint64_t given;          /* a bit for each row of the stage's section that the job sets */
} sf_job_facts;

/* For a section whose keys are names that the user makes up. */
typedef struct {
    sf_status (*set)(void *values, const char *name, const char *text, sf_error *error);
    sf_strings (*describe)(const void *values); /* each as NAME=TEXT, in one spelling and order */
    void (*clear)(void *values);
} sf_entry_rules;

/* One section of a job file. The results record its rows in this order. The rules are optional. */
typedef struct {
    const sf_setting *rows;
    size_t count;
    size_t size; /* of the structure that holds the values */

    const sf_entry_rules *entries; /* in place of rows */
    const sf_entry_rules *search;  /* of [search], for the one stage that takes that section */

    /* After the last value: refuses what conflicts, and derives the rest. */
    sf_status (*complete)(void *values, sf_job_facts job, sf_error *error);

    /* The columns that its terms use, which are read even if they are no features. */
    sf_strings (*term_columns)(const void *values);

    /* Refuses values under which a mergeable stage needs the old rows after all. */
    sf_status (*check_mergeable)(const void *values, sf_error *error);

    /* Whether a former default in these results, or this checkpoint, may stand for today's. */
    bool (*has_former_defaults)(const sf_record *record);
} sf_setting_table;

/* Whether the job sets a key of this section, if only to its default. */
bool sf_setting_is_given(const sf_setting_table *section, sf_job_facts job, const char *key);

bool sf_domain_admits(const sf_domain *domain, double number);

/* For the setting `weighted` of a section: refuses it in a job without weights. */
sf_status sf_check_weighted(const char *section, bool weighted, sf_job_facts job, sf_error *error);

/* Refuses [input] signed_weights for `user`, such as "trees", which takes no negative weights. */
sf_status sf_check_unsigned(const char *user, sf_job_facts job, sf_error *error);

/* Such as 3h50m, 90s, 1.5h or 0. A number without a unit is refused: Slurm would read minutes. */
sf_status sf_parse_duration(const char *text, double *seconds, sf_error *error);

#endif
