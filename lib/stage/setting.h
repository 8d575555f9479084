/* The kinds of value that a setting can have, from text and back. Nothing here is collective. */
#ifndef SF_STAGE_SETTING_H
#define SF_STAGE_SETTING_H

#include "core/text.h"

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
} sf_domain;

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
extern const sf_value_type sf_duration_setting; /* double: seconds */
extern const sf_value_type sf_grid_setting;     /* sf_grid_shape */

/* Such as 3h50m, 90s, 1.5h or 0. A number without a unit is refused: Slurm would read minutes. */
sf_status sf_parse_duration(const char *text, double *seconds, sf_error *error);

#endif
