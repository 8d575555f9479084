/* Python's pickles as inert data, for the names and text that pandas stores in them. Nothing is
 * imported or called: an instance is only the list of what it would have been made from.
 * NumPy's scalars become plain values. */
#ifndef SF_TABLE_FOREIGN_PICKLE_H
#define SF_TABLE_FOREIGN_PICKLE_H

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

typedef struct {
    const sf_python *value; /* null if the pickle is damaged, or uses what is not known here */
    sf_python *newest;
} sf_pickle;

/* Protocols 0 to 5. Time and memory are proportional to `size`. Values may hold themselves. */
sf_pickle sf_pickle_read(const char *bytes, size_t size);
void sf_pickle_clear(sf_pickle *pickle);

/* Null if `value` is null or has no such item. */
const sf_python *sf_python_item(const sf_python *value, size_t index);

#endif
