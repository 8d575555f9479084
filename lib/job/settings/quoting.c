#include "job/settings/quoting.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/text.h"

static bool is_plain(const char *name)
{
    for (const unsigned char *next = (const unsigned char *)name; *next; next++)
        if (!isalnum(*next) && !strchr("_-./*", *next) && *next < 0x80) return false;
    return true;
}

/* Quotes protect neither the start of a remark nor a no-break space. */
bool sf_fits_a_line(const char *name)
{
    char *printable = sf_text_printable(name);
    const bool fits = strcmp(printable, name) == 0 && !strstr(name, " ;") && !strstr(name, " #") &&
                      !strstr(name, "\xc2\xa0") && !(strchr(name, '"') && strchr(name, '\''));
    free(printable);
    return fits;
}

/* It has no double quote, and only printable ASCII. */
static char *glob_for(const char *name)
{
    static const char unprintable[] = "[![:print:]]";
    char *glob = sf_alloc(strlen(name) + 1, sizeof unprintable), *end = glob;
    for (const char *next = name; *next; next++) {
        if (!isprint((unsigned char)*next)) {
            end = stpcpy(end, unprintable);
        } else if (*next == '"') {
            end = stpcpy(end, "[!!#-~ ]"); /* of the printable ones, only this is left */
        } else {
            if (strchr(";#*?[\\", *next)) *end++ = '\\';
            *end++ = *next;
        }
    }
    return glob;
}

char *sf_quote_item(const char *name)
{
    char *text = sf_fits_a_line(name) ? sf_text_copy(name) : glob_for(name);
    const char *quote = is_plain(text) ? "" : strchr(text, '"') ? "'" : "\"";
    char *item = sf_format("%s%s%s", quote, text, quote);
    free(text);
    return item;
}
