/* Python's values as inert data: an instance is only the list of what it would be made from. */
#ifndef SF_TABLE_FOREIGN_PYTHON_H
#define SF_TABLE_FOREIGN_PYTHON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    SF_PY_NONE,
    SF_PY_BOOLEAN,
    SF_PY_INTEGER,
    SF_PY_FLOAT,
    SF_PY_TEXT,     /* str or bytes */
    SF_PY_GLOBAL,   /* its text is the name, without the module */
    SF_PY_SEQUENCE, /* a list or a tuple; the keys and values of a dict */
    SF_PY_INSTANCE  /* its items are the callable, the arguments, and perhaps the state */
} sf_python_kind;

typedef struct sf_python {
    sf_python_kind kind;
    size_t count; /* of items, or of the bytes in a text, which may include zeros */
    union {
        int64_t integer;
        double number;
        char *text;
        struct sf_python **items;
    };
    struct sf_python *older; /* all values of a pickle form one chain */
} sf_python;

/* Accepts null. */
bool sf_python_has_items(const sf_python *value);

/* Null if `value` is null or has no such item. */
const sf_python *sf_python_item(const sf_python *value, size_t index);

#endif
