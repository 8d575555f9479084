/* Reading the numbers in cells of text. Each instruction set brings its own way to look at the
 * bytes of one cell, and shares the logic here, which runs across cells. */
#ifndef SF_KERNELS_GENERIC_DIGITS_H
#define SF_KERNELS_GENERIC_DIGITS_H

#include "kernels/generic/csv.h"

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* Of eight digits from 0 to 9, the first in the lowest byte. */
static inline uint64_t value_of_digits(uint64_t word)
{
    word = (word * 10 + (word >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
    word = (word * 100 + (word >> 16)) & UINT64_C(0x0000ffff0000ffff);
    return (uint64_t)(uint32_t)(word & 0xffff) * 10000 + (word >> 32);
}

static inline void generic_read_integers(sf_spans cells, uint8_t *restrict forms,
                                         int64_t *restrict values)
{
    for (size_t i = 0; i < cells.count; i++)
        values[i] = (int64_t)load_bytes(cells.text + cells.starts[i]);
    /* Without branches, so that it vectorises. */
    for (size_t i = 0; i < cells.count; i++) {
        const uint64_t word = (uint64_t)values[i], length = cells.lengths[i];
        const uint64_t negative = (word & 0xff) == '-', count = length - negative;
        const uint64_t leading = (word ^ EACH_BYTE('0')) >> 8 * negative;
        const uint64_t digits = leading << (0 - 8 * count) % 64;
        const uint64_t others = (digits | (digits + EACH_BYTE(0x76))) & EACH_BYTE(0x80);
        const uint64_t zero_first = (leading & 0xff) == 0;
        const uint64_t is_read = (others == 0) & (count != 0) & (length - 1 < SF_SHORT_INTEGER) &
                                 ~(zero_first & negative);
        const uint64_t padded = zero_first & (count != 1);
        forms[i] = (uint8_t)((SF_FORM_NUMBER | negative | padded * SF_FORM_PADDED) & (0 - is_read));
        values[i] = (int64_t)((value_of_digits(digits) ^ (0 - negative)) + negative);
    }
}

enum { DECIMAL_RUN = 128 };

/* Bit i stands for byte i of 32. Only the first minus sign matters. */
typedef struct {
    uint32_t digits, zeros, marks, minuses;
} digit_bits;

typedef digit_bits digit_classifier(const char *text, char mark);

/* The number whose last `count` digits lie before `end`. They are interrupted by one byte, a mark,
 * before the last `run` of them, unless that is all. Returns false from 10¹⁹ on. */
typedef bool digit_reader(const char *end, unsigned count, unsigned run, uint64_t *value);

typedef struct {
    uint32_t digits[DECIMAL_RUN], zeros[DECIMAL_RUN], marks[DECIMAL_RUN], minuses[DECIMAL_RUN];
    uint32_t forms[DECIMAL_RUN];
    uint32_t stops[DECIMAL_RUN];  /* the bytes before any exponent */
    uint32_t counts[DECIMAL_RUN]; /* of digits */
    uint32_t runs[DECIMAL_RUN];   /* those after the mark, or else all */
} decimal_run;

/* Of a single bit, by way of a float's exponent, which vectorises. */
static inline uint32_t place_of_bit(uint32_t bit)
{
    const float value = (float)(int32_t)bit;
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (bits >> 23 & 0xff) - 127;
}

static inline uint32_t flag_if(bool holds, uint32_t flag)
{
    return holds ? flag : 0;
}

/* Whatever follows the digits is taken for an exponent here. Returns the union of the forms. */
static inline uint32_t find_forms(decimal_run *restrict run, const uint32_t *restrict lengths,
                                  size_t cell_count, int32_t *restrict exponents)
{
    uint32_t all = 0;
    for (size_t i = 0; i < cell_count; i++) {
        const uint32_t end = UINT32_C(1) << lengths[i] % 32, negative = run->minuses[i] & 1;
        const uint32_t others = ~(run->digits[i] | negative) | end, point = others & (0 - others);
        const uint32_t mark = run->marks[i] & point & ~end, rest = others ^ mark;
        const uint32_t stop = rest & (0 - rest), whole = place_of_bit(point) - negative;
        const uint32_t count = place_of_bit(stop) - negative - (mark != 0),
                       decimals = count - whole;
        const bool zero_first = run->zeros[i] & (1 + negative);
        const uint32_t form =
            SF_FORM_NUMBER | negative | flag_if(mark, SF_FORM_MARKED) |
            flag_if(run->digits[i] & ~run->zeros[i] & (stop - point), SF_FORM_FRACTION) |
            flag_if((decimals == 3) & (whole - 1 < 3) & !zero_first, SF_FORM_GROUPED) |
            flag_if(zero_first & (whole > 1), SF_FORM_PADDED) |
            flag_if(stop != end, SF_FORM_EXPONENT);
        /* The whole part of a number with a mark is to be exact in a double. */
        const bool is_read =
            (lengths[i] <= SF_LONGEST_DECIMAL) & (count > 0) & ((mark == 0) | (whole <= 15));
        all |= run->forms[i] = flag_if(is_read, form);
        run->stops[i] = place_of_bit(stop);
        run->counts[i] = count;
        run->runs[i] = mark ? decimals : count;
        exponents[i] = -(int32_t)decimals;
    }
    return all;
}

/* `text` starts with the letter e. */
static inline bool read_power_of_ten(const char *text, unsigned length, bool needs_sign,
                                     int32_t *power)
{
    const unsigned has_sign = (text[1] == '-') | (text[1] == '+'), first = 1 + has_sign;
    if ((*text | 0x20) != 'e' || length <= first || length > first + 3) return false;
    int32_t size = 0;
    for (unsigned i = first; i < length; i++) {
        if (text[i] < '0' || text[i] > '9') return false;
        size = 10 * size + (text[i] - '0');
    }
    *power = text[1] == '-' ? -size : size;
    return has_sign || !needs_sign;
}

static inline void read_exponents(sf_spans cells, decimal_run *run, int32_t *exponents)
{
    for (size_t i = 0; i < cells.count; i++) {
        const uint32_t form = run->forms[i], stop = run->stops[i];
        if (!(form & SF_FORM_EXPONENT)) continue;
        const bool needs_sign = (form & (SF_FORM_MARKED | SF_FORM_GROUPED)) != SF_FORM_MARKED;
        int32_t power = 0;
        const bool is_read = read_power_of_ten(cells.text + cells.starts[i] + stop,
                                               cells.lengths[i] - stop, needs_sign, &power);
        exponents[i] += power;
        if (!is_read || exponents[i] < SF_LOWEST_EXPONENT || exponents[i] > SF_HIGHEST_EXPONENT)
            run->forms[i] = 0;
    }
}

static inline __attribute__((always_inline)) void read_run_with(sf_spans cells, char mark,
                                                                sf_decimals numbers,
                                                                digit_classifier *classify,
                                                                digit_reader *read)
{
    decimal_run run;
    for (size_t i = 0; i < cells.count; i++) {
        const digit_bits bits = classify(cells.text + cells.starts[i], mark);
        run.digits[i] = bits.digits, run.zeros[i] = bits.zeros;
        run.marks[i] = bits.marks, run.minuses[i] = bits.minuses;
    }
    if (find_forms(&run, cells.lengths, cells.count, numbers.exponents) & SF_FORM_EXPONENT)
        read_exponents(cells, &run, numbers.exponents);
    for (size_t i = 0; i < cells.count; i++) {
        const bool is_plain =
            (run.forms[i] & (SF_FORM_MARKED | SF_FORM_EXPONENT)) == SF_FORM_MARKED;
        if (!run.forms[i] || (numbers.skips_plain && is_plain)) continue;
        const char *end = cells.text + cells.starts[i] + run.stops[i];
        if (!read(end, run.counts[i], run.runs[i], &numbers.digits[i])) run.forms[i] = 0;
    }
    for (size_t i = 0; i < cells.count; i++) numbers.forms[i] = (uint8_t)run.forms[i];
}

static inline __attribute__((always_inline)) void read_decimals_with(sf_spans cells, char mark,
                                                                     sf_decimals numbers,
                                                                     digit_classifier *classify,
                                                                     digit_reader *read)
{
    for (size_t i = 0; i < cells.count; i += DECIMAL_RUN) {
        const size_t count = cells.count - i < DECIMAL_RUN ? cells.count - i : DECIMAL_RUN;
        const sf_decimals some = {numbers.forms + i, numbers.digits + i, numbers.exponents + i,
                                  numbers.skips_plain};
        read_run_with((sf_spans){cells.text, cells.starts + i, cells.lengths + i, count}, mark,
                      some, classify, read);
    }
}

static inline digit_bits generic_classify_digits(const char *text, char mark)
{
    return (digit_bits){(uint32_t)bytes_between(text, 32, '0', '9'),
                        (uint32_t)bytes_between(text, 32, '0', '0'),
                        (uint32_t)bytes_between(text, 32, mark, mark), *text == '-'};
}

static inline bool generic_read_digits(const char *end, unsigned count, unsigned run,
                                       uint64_t *value)
{
    uint64_t sum = 0;
    for (unsigned left = count; left > 0; left--) {
        if (sum >= UINT64_C(1000000000000000000)) return false;
        sum = 10 * sum + (uint64_t)(*(end - left - (left > run)) - '0');
    }
    *value = sum;
    return true;
}

static inline void generic_read_decimals(sf_spans cells, char mark, sf_decimals numbers)
{
    read_decimals_with(cells, mark, numbers, generic_classify_digits, generic_read_digits);
}

#endif
