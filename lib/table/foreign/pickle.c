#include "table/foreign/pickle.h"

#include <stdlib.h>
#include <string.h>

#include "core/buffer.h"
#include "core/memory.h"
#include "core/text.h"
#include "table/foreign/numpy_scalars.h"

typedef struct {
    sf_python **items;
    size_t count, capacity;
} values;

typedef struct {
    const char *next, *end;
    bool broken;
    size_t budget; /* of bytes to unwrap, since many instances can be made from one long text */
    values stack;  /* in which null is a mark */
    values memo;
    sf_pickle pickle;
} machine;

/* What follows an opcode. Other numbers are the bytes of a little-endian integer. */
enum { LINE = -1 };

typedef struct {
    void (*act)(machine *self, int argument);
    int argument;
} opcode;

static void push(values *list, sf_python *value)
{
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 16;
        list->items = sf_resize(list->items, list->capacity, sizeof(sf_python *));
    }
    list->items[list->count++] = value;
}

static sf_python *create(machine *self, sf_python_kind kind)
{
    sf_python *value = sf_alloc(1, sizeof *value);
    *value = (sf_python){kind, .older = self->pickle.newest};
    push(&self->stack, self->pickle.newest = value);
    return value;
}

/* Null after the end. */
static const char *take(machine *self, uint64_t count)
{
    self->broken |= count > (uint64_t)(self->end - self->next);
    if (self->broken) return NULL;
    self->next += count;
    return self->next - count;
}

/* The caller frees it. */
static char *take_line(machine *self)
{
    const char *end = memchr(self->next, '\n', (size_t)(self->end - self->next));
    self->broken |= !end;
    if (!end) return sf_text_copy("");
    char *line = sf_allocated(strndup(self->next, (size_t)(end - self->next)));
    self->next = end + 1;
    return line;
}

static uint64_t take_integer(machine *self, int form)
{
    uint64_t value = 0;
    if (form == LINE) {
        char *line = take_line(self), *end;
        value = (uint64_t)strtoll(line, &end, 10);
        self->broken |= end == line || (*end && *end != 'L');
        free(line);
        return value;
    }
    const char *bytes = take(self, (uint64_t)form);
    for (int i = form; bytes && i-- > 0;) value = value << 8 | (unsigned char)bytes[i];
    return value;
}

static void skip(machine *self, int form)
{
    take_integer(self, form);
}

static void push_mark(machine *self, int unused)
{
    (void)unused;
    push(&self->stack, NULL);
}

static void push_empty(machine *self, int kind)
{
    create(self, (sf_python_kind)kind);
}

static void push_boolean(machine *self, int truth)
{
    create(self, SF_PY_BOOLEAN)->integer = truth;
}

static void push_integer(machine *self, int form)
{
    /* Protocol 0 writes False and True as 00 and 01. */
    const bool boolean = form == LINE && self->end - self->next > 2 && self->next[0] == '0' &&
                         (self->next[1] == '0' || self->next[1] == '1');
    const uint64_t bits = take_integer(self, form);
    create(self, boolean ? SF_PY_BOOLEAN : SF_PY_INTEGER)->integer =
        form == 4 ? (int32_t)bits : (int64_t)bits;
}

/* Two's complement, of any length. One too long for int64 becomes an instance of nothing. */
static void push_long(machine *self, int form)
{
    const uint64_t size = take_integer(self, form);
    if (size > sizeof(int64_t)) {
        take(self, size);
        create(self, SF_PY_INSTANCE);
        return;
    }
    const uint64_t bits = take_integer(self, (int)size);
    const uint64_t sign = size ? UINT64_C(1) << (8 * size - 1) : 0;
    create(self, SF_PY_INTEGER)->integer = (int64_t)((bits ^ sign) - sign);
}

static void push_float(machine *self, int form)
{
    sf_python *value = create(self, SF_PY_FLOAT);
    if (form == LINE) {
        char *line = take_line(self);
        value->number = strtod(line, NULL);
        free(line);
    } else {
        const uint64_t bits = __builtin_bswap64(take_integer(self, form));
        memcpy(&value->number, &bits, sizeof bits);
    }
}

static void push_counted_text(machine *self, int form)
{
    const uint64_t size = take_integer(self, form);
    const char *bytes = take(self, size);
    if (!bytes) return;
    sf_python *value = create(self, SF_PY_TEXT);
    value->text = memcpy(sf_alloc(size + 1, 1), bytes, size);
    value->count = size;
}

static void put_utf8(sf_buffer *text, uint32_t point)
{
    const unsigned more = point >= 0x10000 ? 3 : point >= 0x800 ? 2 : point >= 0x80;
    unsigned char bytes[4] = {(unsigned char)(more ? 0xff80U >> more | point >> 6 * more : point)};
    for (unsigned i = 1; i <= more; i++) bytes[i] = 0x80 | (point >> 6 * (more - i) & 0x3f);
    sf_buffer_put(text, bytes, more + 1);
}

/* Reads the escape at `*cursor`, which is after a backslash, and leaves it on the last character.
 */
static uint32_t read_escape(const char **cursor)
{
    const char letter = **cursor;
    const size_t digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    char hex[9] = "";
    if (digits == 0 || strnlen(*cursor + 1, digits) < digits)
        return letter == 'n' ? '\n' : letter == 'r' ? '\r' : letter == 't' ? '\t' : (uint8_t)letter;
    memcpy(hex, *cursor + 1, digits);
    *cursor += digits;
    return (uint32_t)strtoul(hex, NULL, 16);
}

/* Protocol 0 writes a str in Latin-1 with \u escapes, and Python 2's bytes as a quoted literal. */
static void push_line_text(machine *self, int quoted)
{
    char *line = take_line(self);
    const size_t length = strlen(line);
    if (quoted && length > 1) line[length - 1] = '\0';
    sf_buffer text = {0};
    for (const char *at = line + (quoted && length > 1); *at; at++) {
        const bool escaped = *at == '\\' && at[1] && (quoted || at[1] == 'u' || at[1] == 'U');
        at += escaped;
        const uint32_t point = escaped ? read_escape(&at) : (uint8_t)*at;
        if (quoted)
            sf_buffer_put(&text, &(uint8_t){(uint8_t)point}, 1);
        else
            put_utf8(&text, point);
    }
    sf_buffer_put(&text, "", 1);
    sf_python *value = create(self, SF_PY_TEXT);
    value->text = sf_resize(text.data, text.size, 1);
    value->count = text.size - 1;
    free(line);
}

/* Takes `count` values off the stack, or for LINE those after the last mark and the mark itself.
 * They stay readable until the next push. */
static values pop(machine *self, int count)
{
    values *stack = &self->stack;
    size_t taken = 0;
    while (taken < stack->count && (count == LINE || taken < (size_t)count) &&
           stack->items[stack->count - 1 - taken])
        taken++;
    self->broken |= count == LINE ? taken == stack->count : taken != (size_t)count;
    if (self->broken || stack->count == 0) return (values){0};
    const values popped = {stack->items + stack->count - taken, .count = taken};
    stack->count -= taken + (count == LINE);
    return popped;
}

static sf_python *top(machine *self)
{
    sf_python *value = self->stack.count ? self->stack.items[self->stack.count - 1] : NULL;
    self->broken |= !value;
    return value;
}

static void extend(sf_python *value, values more)
{
    for (size_t i = 0; i < more.count; i++) {
        value->items = sf_grow(value->items, value->count, sizeof(sf_python *));
        value->items[value->count++] = more.items[i];
    }
}

static void append(machine *self, int count)
{
    const values more = pop(self, count);
    sf_python *value = top(self);
    self->broken |= !sf_python_has_items(value);
    if (!self->broken) extend(value, more);
}

static void gather(machine *self, int count, sf_python_kind kind)
{
    sf_python gathered = {0};
    extend(&gathered, pop(self, count));
    sf_python *value = create(self, kind);
    value->items = gathered.items;
    value->count = gathered.count;
}

static void push_sequence(machine *self, int count)
{
    gather(self, count, SF_PY_SEQUENCE);
}

static void push_instance(machine *self, int count)
{
    gather(self, count, SF_PY_INSTANCE);
    sf_python *value = self->pickle.newest, plain;
    if (!sf_numpy_unwrap(value, &self->budget, &plain)) return;
    free(value->items);
    plain.older = value->older;
    *value = plain;
}

/* The module and the name are two lines, or else on the stack. */
static void push_global(machine *self, int count)
{
    char *name;
    if (count == LINE) {
        free(take_line(self));
        name = take_line(self);
    } else {
        const values both = pop(self, 2);
        self->broken |= both.count != 2 || both.items[1]->kind != SF_PY_TEXT;
        /* Cut short, or one long name could be copied for every few bytes of the pickle. */
        name = sf_format("%.64s", self->broken ? "" : both.items[1]->text);
    }
    create(self, SF_PY_GLOBAL)->text = name;
}

/* Picklers count up from 0 or, in Python 2, from 1. */
static void remember(machine *self, int form)
{
    const uint64_t index = form ? take_integer(self, form) : self->memo.count;
    sf_python *value = top(self);
    self->broken |= index > self->memo.count + 1;
    if (self->broken) return;
    while (self->memo.count <= index) push(&self->memo, NULL);
    self->memo.items[index] = value;
}

static void recall(machine *self, int form)
{
    const uint64_t index = take_integer(self, form);
    self->broken |= index >= self->memo.count || !self->memo.items[index];
    if (!self->broken) push(&self->stack, self->memo.items[index]);
}

static void stop(machine *self, int unused)
{
    (void)unused;
    self->pickle.value = top(self);
}

/* The comments give the names in Python's pickletools. */
static const opcode opcodes[256] = {
    [0x80] = {skip, 1},                    /* PROTO */
    [0x95] = {skip, 8},                    /* FRAME */
    ['.'] = {stop},                        /* STOP */
    ['('] = {push_mark},                   /* MARK */
    ['N'] = {push_empty, SF_PY_NONE},      /* NONE */
    [0x88] = {push_boolean, true},         /* NEWTRUE */
    [0x89] = {push_boolean, false},        /* NEWFALSE */
    ['I'] = {push_integer, LINE},          /* INT */
    ['L'] = {push_integer, LINE},          /* LONG */
    ['K'] = {push_integer, 1},             /* BININT1 */
    ['M'] = {push_integer, 2},             /* BININT2 */
    ['J'] = {push_integer, 4},             /* BININT */
    [0x8a] = {push_long, 1},               /* LONG1 */
    [0x8b] = {push_long, 4},               /* LONG4 */
    ['F'] = {push_float, LINE},            /* FLOAT */
    ['G'] = {push_float, 8},               /* BINFLOAT */
    ['S'] = {push_line_text, true},        /* STRING */
    ['V'] = {push_line_text, false},       /* UNICODE */
    ['U'] = {push_counted_text, 1},        /* SHORT_BINSTRING */
    ['T'] = {push_counted_text, 4},        /* BINSTRING */
    ['C'] = {push_counted_text, 1},        /* SHORT_BINBYTES */
    ['B'] = {push_counted_text, 4},        /* BINBYTES */
    [0x8e] = {push_counted_text, 8},       /* BINBYTES8 */
    [0x96] = {push_counted_text, 8},       /* BYTEARRAY8 */
    [0x8c] = {push_counted_text, 1},       /* SHORT_BINUNICODE */
    ['X'] = {push_counted_text, 4},        /* BINUNICODE */
    [0x8d] = {push_counted_text, 8},       /* BINUNICODE8 */
    [']'] = {push_empty, SF_PY_SEQUENCE},  /* EMPTY_LIST */
    [')'] = {push_empty, SF_PY_SEQUENCE},  /* EMPTY_TUPLE */
    ['}'] = {push_empty, SF_PY_SEQUENCE},  /* EMPTY_DICT */
    [0x8f] = {push_empty, SF_PY_SEQUENCE}, /* EMPTY_SET */
    ['l'] = {push_sequence, LINE},         /* LIST */
    ['t'] = {push_sequence, LINE},         /* TUPLE */
    ['d'] = {push_sequence, LINE},         /* DICT */
    [0x91] = {push_sequence, LINE},        /* FROZENSET */
    [0x85] = {push_sequence, 1},           /* TUPLE1 */
    [0x86] = {push_sequence, 2},           /* TUPLE2 */
    [0x87] = {push_sequence, 3},           /* TUPLE3 */
    ['a'] = {append, 1},                   /* APPEND */
    ['e'] = {append, LINE},                /* APPENDS */
    ['s'] = {append, 2},                   /* SETITEM */
    ['u'] = {append, LINE},                /* SETITEMS */
    [0x90] = {append, LINE},               /* ADDITEMS */
    ['b'] = {append, 1},                   /* BUILD */
    ['c'] = {push_global, LINE},           /* GLOBAL */
    [0x93] = {push_global, 2},             /* STACK_GLOBAL */
    ['R'] = {push_instance, 2},            /* REDUCE */
    [0x81] = {push_instance, 2},           /* NEWOBJ */
    [0x92] = {push_instance, 3},           /* NEWOBJ_EX */
    ['p'] = {remember, LINE},              /* PUT */
    ['q'] = {remember, 1},                 /* BINPUT */
    ['r'] = {remember, 4},                 /* LONG_BINPUT */
    [0x94] = {remember, 0},                /* MEMOIZE */
    ['g'] = {recall, LINE},                /* GET */
    ['h'] = {recall, 1},                   /* BINGET */
    ['j'] = {recall, 4},                   /* LONG_BINGET */
};

sf_pickle sf_pickle_read(const char *bytes, size_t size)
{
    machine self = {.next = bytes, .end = bytes + size, .budget = 4 * size};
    while (!self.broken && !self.pickle.value) {
        const opcode *code = &opcodes[take_integer(&self, 1)];
        self.broken |= !code->act;
        if (code->act) code->act(&self, code->argument);
    }
    free(self.stack.items);
    free(self.memo.items);
    return self.pickle;
}

void sf_pickle_clear(sf_pickle *pickle)
{
    for (sf_python *value = pickle->newest, *older; value; value = older) {
        older = value->older;
        if (sf_python_has_items(value)) free(value->items);
        if (value->kind == SF_PY_TEXT || value->kind == SF_PY_GLOBAL) free(value->text);
        free(value);
    }
    *pickle = (sf_pickle){0};
}
