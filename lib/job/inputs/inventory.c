#include "job/inputs/inventory.h"

#include <stdlib.h>
#include <string.h>

#include "core/dates.h"
#include "core/log.h"
#include "core/memory.h"

/* The arrays of /run/input that hold a word of each entry. */
static const struct {
    const char *path;
    size_t offset;
    bool in_format_1;
} words[] = {
    {"rows", offsetof(sf_inventory_entry, fingerprint.rows), true},
    {"scan/digests", offsetof(sf_inventory_entry, fingerprint.digests[SF_SCAN_READING]), true},
    {"pass/digests", offsetof(sf_inventory_entry, fingerprint.digests[SF_FIRST_READING]), true},
    {"stamps", offsetof(sf_inventory_entry, stamp.modified), true},
    {"inodes", offsetof(sf_inventory_entry, stamp.inode), false},
    {"revisions", offsetof(sf_inventory_entry, stamp.revision), false},
    {"change_times", offsetof(sf_inventory_entry, stamp.changed), false},
};

void sf_inventory_add(sf_inventory *inventory, const sf_inventory_entry *entry)
{
    inventory->entries = sf_grow(inventory->entries, inventory->count, sizeof *entry);
    inventory->entries[inventory->count++] = (sf_inventory_entry){
        sf_text_copy(entry->path), sf_text_copy(entry->location), entry->stamp, entry->fingerprint};
}

void sf_inventory_clear(sf_inventory *inventory)
{
    for (size_t i = 0; i < inventory->count; i++) {
        free(inventory->entries[i].path);
        free(inventory->entries[i].location);
    }
    free(inventory->entries);
    *inventory = (sf_inventory){0};
}

void sf_inventory_save(const sf_inventory *inventory, sf_record *group)
{
    const size_t count = inventory->count;
    char **paths = sf_record_array(group, "files", SF_TEXTS, 1, &count)->texts;
    char **locations = sf_record_array(group, "locations", SF_TEXTS, 1, &count)->texts;
    for (size_t i = 0; i < count; i++) {
        paths[i] = sf_text_copy(inventory->entries[i].path);
        locations[i] = sf_text_copy(inventory->entries[i].location);
    }
    for (size_t w = 0; w < SF_COUNT(words); w++) {
        int64_t *values = sf_record_integers(group, words[w].path, count);
        for (size_t i = 0; i < count; i++)
            memcpy(&values[i], (char *)&inventory->entries[i] + words[w].offset, sizeof *values);
    }
}

/* Format 1 has no change times, but its last attempt looked at the files as it started. */
static int64_t start_time(const sf_record *run)
{
    double seconds;
    const char *started = sf_record_text(run, "started", &(sf_error){0});
    if (!started || !sf_date_read(started, SF_YEAR_FIRST, false, &seconds)) return 0;
    return seconds > 0 && seconds < 9e9 ? (int64_t)seconds * 1000000000 : 0;
}

static sf_status load_entries(sf_inventory *inventory, const sf_record *run, size_t left_out,
                              sf_error *error)
{
    const sf_record *group = sf_record_find(run, "input");
    const int64_t started = start_time(run);
    const sf_strings paths = sf_record_texts(group, "files", error);
    const sf_record *locations = sf_record_get(group, "locations", SF_TEXTS, paths.count, error);
    const sf_record *arrays[SF_COUNT(words)] = {0};
    for (size_t w = 0; w < SF_COUNT(words); w++)
        if (words[w].in_format_1 || sf_record_find(group, words[w].path))
            arrays[w] = sf_record_get(group, words[w].path, SF_INTEGERS, paths.count, error);
    if (error->status || left_out >= paths.count) return sf_record_reject("run/input", error);

    for (size_t i = 0; i < paths.count - left_out; i++) {
        sf_inventory_entry entry = {
            .path = paths.items[i], .location = locations->texts[i], .stamp.changed = started};
        for (size_t w = 0; w < SF_COUNT(words); w++)
            if (arrays[w])
                memcpy((char *)&entry + words[w].offset, &arrays[w]->integers[i], sizeof(int64_t));
        if (entry.fingerprint.rows < 0 || entry.fingerprint.rows > SF_MAX_ROWS)
            return sf_record_reject("run/input/rows", error);
        sf_inventory_add(inventory, &entry);
    }
    return SF_OK;
}

sf_status sf_inventory_load(sf_inventory *inventory, const sf_record *earlier, sf_error *error)
{
    return load_entries(inventory, sf_record_find(earlier, "run"), 0, error);
}

sf_status sf_inventory_load_held(sf_inventory *inventory, const sf_record *results, sf_error *error)
{
    const sf_record *run = sf_record_find(results, "run");
    const int64_t validation_files = sf_record_integer(run, "input/validation_files", error);
    return load_entries(inventory, run, (size_t)validation_files, error);
}

static sf_word values_of(const sf_inventory_entry *entry)
{
    return sf_word_of(&entry->fingerprint, sizeof entry->fingerprint);
}

/* An entry whose values are on both sides, and what pairing asks of it again and again. */
typedef struct candidate {
    const sf_inventory_entry *entry;
    const char *name;
    bool is_gone, has_fine_time;
    struct candidate *next; /* with the same values, among those that are still free */
} candidate;

static candidate candidate_of(const sf_inventory_entry *entry)
{
    const sf_file_identity file = sf_file_identify(entry->location);
    const bool replaced = file.changed > entry->stamp.changed ||
                          (entry->stamp.inode && file.inode != entry->stamp.inode);
    return (candidate){entry, basename(entry->location), !file.inode || replaced,
                       file.has_fine_time, NULL};
}

static bool are_related(const candidate *old, const candidate *new, sf_relation relation)
{
    const sf_inventory_entry *a = old->entry, *b = new->entry;
    const bool same_time = a->stamp.modified == b->stamp.modified;
    const bool gone = old->is_gone || new->is_gone;
    const bool same_name = strcmp(old->name, new->name) == 0;
    const bool same_path = strcmp(a->path, b->path) == 0;
    const bool kept_time = same_time && new->has_fine_time;
    switch (relation) {
    case SF_SAME_FILE: return same_time && a->stamp.inode && a->stamp.inode == b->stamp.inode;
    /* A relative path stays as it is when the job's whole folder is moved or copied. Format 1 went
     * by the path alone. */
    case SF_SAME_PATH:
        return strcmp(a->location, b->location) == 0 ||
               (same_path && same_name && (gone || kept_time || !a->stamp.inode));
    /* Format 1 recorded no inodes, by which a rename would be known. */
    case SF_MOVED: return gone && kept_time && (same_name || !a->stamp.inode);
    default: return gone || same_name || same_path;
    }
}

/* Takes the first that is so related out of the list. */
static const sf_inventory_entry *claim_partner(candidate **list, const candidate *new,
                                               sf_relation relation)
{
    for (; *list; list = &(*list)->next) {
        const candidate *old = *list;
        if (!are_related(old, new, relation)) continue;
        *list = old->next;
        return old->entry;
    }
    return NULL;
}

sf_pairing *sf_inventory_pair(const sf_inventory *held, const sf_inventory *found)
{
    sf_dictionary values = {0};
    for (size_t i = 0; i < found->count; i++)
        sf_dictionary_add(&values, values_of(&found->entries[i]));
    candidate **lists = sf_alloc(values.count, sizeof(candidate *));
    candidate *olds = sf_alloc(held->count, sizeof *olds);
    for (size_t i = held->count; i-- > 0;) {
        const size_t list = sf_dictionary_find(&values, values_of(&held->entries[i]));
        if (list == SF_NOT_FOUND || held->entries[i].fingerprint.rows == 0) continue;
        olds[i] = candidate_of(&held->entries[i]);
        olds[i].next = lists[list];
        lists[list] = &olds[i];
    }

    sf_pairing *pairings = sf_alloc(found->count, sizeof *pairings);
    candidate *news = sf_alloc(found->count, sizeof *news);
    for (size_t i = 0; i < found->count; i++)
        pairings[i] = (sf_pairing){SF_NOT_FOUND, SF_UNRELATED};
    for (sf_relation relation = SF_SAME_FILE; relation < SF_UNRELATED; relation++) {
        for (size_t i = 0; i < found->count; i++) {
            candidate **list = &lists[sf_dictionary_find(&values, values_of(&found->entries[i]))];
            if (!*list || pairings[i].partner != SF_NOT_FOUND) continue;
            if (!news[i].entry) news[i] = candidate_of(&found->entries[i]);
            const sf_inventory_entry *partner = claim_partner(list, &news[i], relation);
            if (partner) pairings[i] = (sf_pairing){(size_t)(partner - held->entries), relation};
        }
    }
    free(news);
    free(olds);
    free(lists);
    sf_dictionary_clear(&values);
    return pairings;
}

bool *sf_inventory_unpaired(const sf_inventory *held, const sf_pairing *pairings, size_t count)
{
    bool *unpaired = sf_alloc(held->count, sizeof *unpaired);
    for (size_t i = 0; i < held->count; i++) unpaired[i] = held->entries[i].fingerprint.rows > 0;
    for (size_t i = 0; i < count; i++)
        if (pairings[i].partner != SF_NOT_FOUND) unpaired[pairings[i].partner] = false;
    return unpaired;
}

void sf_inventory_log_equals(const sf_inventory *inventory, size_t first)
{
    sf_dictionary values = {0};
    const char **earliest = sf_alloc(inventory->count, sizeof *earliest);
    sf_strings equals = {0};
    for (size_t i = 0; i < inventory->count; i++) {
        const sf_inventory_entry *entry = &inventory->entries[i];
        const size_t number = sf_dictionary_add(&values, values_of(entry));
        if (!earliest[number])
            earliest[number] = entry->path;
        else if (i >= first && entry->fingerprint.rows > 0)
            sf_strings_take(&equals, sf_format("%s (as %s)", entry->path, earliest[number]));
    }
    char *listed = sf_strings_join(&equals, 4);
    if (equals.count)
        sf_log("these partitions have the same values as another, and are counted too: %s", listed);
    free(listed);
    sf_strings_clear(&equals);
    free(earliest);
    sf_dictionary_clear(&values);
}
