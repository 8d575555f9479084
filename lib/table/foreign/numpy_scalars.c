#include "table/foreign/numpy_scalars.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "core/memory.h"

/* The items of an instance, and the place of the byte order in a dtype's state. */
enum { CALLABLE, ARGUMENTS, STATE, ENDIANNESS = 1 };

static bool is_call(const sf_python *value, const char *name)
{
    const sf_python *callable = sf_python_item(value, CALLABLE);
    return callable && callable->kind == SF_PY_GLOBAL && strcmp(callable->text, name) == 0;
}

/* Null unless that item is text or bytes. */
static const sf_python *text_in(const sf_python *instance, size_t part, size_t index)
{
    const sf_python *item = sf_python_item(sf_python_item(instance, part), index);
    return item && item->kind == SF_PY_TEXT ? item : NULL;
}

static uint64_t load(const char *bytes, size_t size, bool big_endian)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < size; i++)
        bits = bits << 8 | (unsigned char)bytes[big_endian ? i : size - 1 - i];
    return bits;
}

/* Each code point, all below 256, stands for one byte. */
static sf_python from_latin1(const sf_python *text)
{
    sf_python bytes = {SF_PY_TEXT, .text = sf_alloc(text->count + 1, 1)};
    for (size_t i = 0; i < text->count; i++) {
        const unsigned lead = (unsigned char)text->text[i];
        bytes.text[bytes.count++] =
            (char)(lead < 0x80 ? lead : lead << 6 | ((unsigned char)text->text[++i] & 0x3fU));
    }
    return bytes;
}

static sf_python from_utf32(const sf_python *bytes, bool big_endian)
{
    sf_python text = {SF_PY_TEXT, .text = sf_alloc(bytes->count + 1, 1)};
    for (size_t i = 0; i + 4 <= bytes->count; i += 4)
        text.count +=
            (size_t)utf8proc_encode_char((utf8proc_int32_t)load(bytes->text + i, 4, big_endian),
                                         (utf8proc_uint8_t *)text.text + text.count);
    return text;
}

static bool read_number(char code, const sf_python *bytes, bool big_endian, sf_python *plain)
{
    const size_t size = bytes->count;
    if (size == 0 || size > sizeof(uint64_t)) return false;
    const uint64_t bits = load(bytes->text, size, big_endian);
    if (code == 'f') {
        const union {
            uint64_t bits;
            double value;
        } wide = {bits};
        const union {
            uint32_t bits;
            float value;
        } narrow = {(uint32_t)bits};
        *plain =
            (sf_python){SF_PY_FLOAT, .number = size == sizeof wide ? wide.value : narrow.value};
        return size == sizeof wide || size == sizeof narrow;
    }
    const uint64_t sign = code == 'i' ? UINT64_C(1) << (8 * size - 1) : 0;
    *plain = (sf_python){code == 'b' ? SF_PY_BOOLEAN : SF_PY_INTEGER,
                         .integer = (int64_t)((bits ^ sign) - sign)};
    return code == 'b' || code == 'i' || (code == 'u' && plain->integer >= 0);
}

bool sf_numpy_unwrap(const sf_python *instance, size_t *budget, sf_python *plain)
{
    if (is_call(instance, "bytes") && !sf_python_item(sf_python_item(instance, ARGUMENTS), 0)) {
        *plain = (sf_python){SF_PY_TEXT, .text = sf_alloc(1, 1)};
        return true;
    }
    const bool encoded = is_call(instance, "encode");
    const sf_python *bytes = text_in(instance, ARGUMENTS, encoded ? 0 : 1);
    if (!(encoded || is_call(instance, "scalar")) || !bytes || bytes->count > *budget) return false;
    *budget -= bytes->count;
    if (encoded) {
        *plain = from_latin1(bytes);
        return true;
    }

    const sf_python *type = sf_python_item(sf_python_item(instance, ARGUMENTS), 0);
    const sf_python *code = text_in(type, ARGUMENTS, 0), *order = text_in(type, STATE, ENDIANNESS);
    if (!is_call(type, "dtype") || !code || !order) return false;
    const bool big_endian = *order->text == '>';
    if (*code->text == 'U')
        *plain = from_utf32(bytes, big_endian);
    else if (*code->text == 'S')
        *plain = (sf_python){SF_PY_TEXT, bytes->count,
                             .text = sf_copy(bytes->text, bytes->count + 1, 1)};
    else
        return read_number(*code->text, bytes, big_endian, plain);
    return true;
}
