#include "job/inputs/arrivals.h"

#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/log.h"
#include "core/memory.h"
#include "store/disk/files.h"
#include "table/paths.h"

static bool is_among(const sf_dictionary *set, sf_word word)
{
    return sf_dictionary_find(set, word) != SF_NOT_FOUND;
}

/* Whether an item of [input] files is the folder of a partition that is held, or a glob that takes
 * in either. */
static bool covers_held(const sf_inventory *held, const char *item)
{
    char *pattern = sf_text_copy(item);
    for (size_t end = strlen(pattern); end > 0 && pattern[end - 1] == '/';) pattern[--end] = '\0';
    bool covers = false;
    for (size_t i = 0; !covers && i < held->count; i++)
        covers = fnmatch(pattern, held->entries[i].path, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
    free(pattern);
    return covers;
}

static bool holds_no_partition(char *path, const char *output)
{
    if (!sf_path_is_folder(path)) return sf_paths_are_same(path, output);
    sf_strings found = {0};
    const bool empty =
        access(path, R_OK | X_OK) == 0 &&
        sf_paths_expand(&(sf_strings){&path, 1}, output, &found, &(sf_error){0}) == SF_INVALID;
    sf_strings_clear(&found);
    return empty;
}

static int stop_unless_absent(const char *path, int cause)
{
    (void)path;
    return cause != ENOENT;
}

/* A folder that cannot be listed may hold new partitions. */
static bool stands_for_nothing(char *item, const char *output)
{
    if (sf_path_exists(item)) return holds_no_partition(item, output);
    glob_t matches;
    const int outcome = glob(item, GLOB_NOSORT | GLOB_TILDE, stop_unless_absent, &matches);
    bool empty = outcome == 0 || outcome == GLOB_NOMATCH;
    for (size_t i = 0; empty && outcome == 0 && i < matches.gl_pathc; i++)
        empty = holds_no_partition(matches.gl_pathv[i], output);
    globfree(&matches);
    return empty;
}

void sf_arrivals_forget_gone(const sf_team *team, const sf_inventory *held, const char *output,
                             sf_strings *files)
{
    sf_strings kept = {0};
    sf_dictionary known = {0};
    for (size_t i = 0; i < held->count; i++)
        sf_dictionary_add(&known, sf_word_of_text(held->entries[i].path));
    bool *gone = sf_alloc(files->count, sizeof *gone);
    for (size_t i = 0; team->rank == 0 && i < files->count; i++)
        gone[i] = stands_for_nothing(files->items[i], output) &&
                  (is_among(&known, sf_word_of_text(files->items[i])) ||
                   covers_held(held, files->items[i]));
    sf_team_broadcast(team, gone, files->count * sizeof *gone);
    for (size_t i = 0; i < files->count; i++)
        if (!gone[i]) sf_strings_add(&kept, files->items[i]);
    free(gone);
    sf_dictionary_clear(&known);
    sf_strings_clear(files);
    *files = kept;
}

/* On rank 0, which has the locations. Gives each untouched partition the fingerprint that is held
 * of it, and chooses those to hash: the others that are as long as a held one that is not accounted
 * for. */
static void recall_untouched(const sf_inventory *held, sf_inventory *found, bool *to_hash)
{
    sf_dictionary locations = {0}, lengths = {0};
    size_t *owners = sf_alloc(found->count, sizeof *owners);
    for (size_t i = 0; i < found->count; i++) {
        owners[sf_dictionary_add(&locations, sf_word_of_text(found->entries[i].location))] = i;
        to_hash[i] = true;
    }
    for (const sf_inventory_entry *old = held->entries; old < held->entries + held->count; old++) {
        const size_t number = sf_dictionary_find(&locations, sf_word_of_text(old->location));
        sf_inventory_entry *now = number == SF_NOT_FOUND ? NULL : &found->entries[owners[number]];
        if (now && sf_stamps_vouch(old->stamp, now->stamp)) {
            now->fingerprint = old->fingerprint;
            to_hash[owners[number]] = false;
        } else {
            sf_dictionary_add(&lengths, sf_word_of(&old->fingerprint.rows, sizeof(sf_row)));
        }
    }
    for (size_t i = 0; i < found->count; i++)
        to_hash[i] &=
            is_among(&lengths, sf_word_of(&found->entries[i].fingerprint.rows, sizeof(sf_row)));
    free(owners);
    sf_dictionary_clear(&lengths);
    sf_dictionary_clear(&locations);
}

/* Collective. [found->count], for the caller to free; null after a failure. */
static sf_pairing *pair_partitions(sf_attempt *attempt, const sf_inventory *held,
                                   sf_inventory *found, sf_error *error)
{
    const sf_team *team = attempt->context.team;
    bool *to_hash = sf_alloc(found->count, sizeof *to_hash);
    if (team->rank == 0) recall_untouched(held, found, to_hash);
    sf_team_broadcast(team, to_hash, found->count * sizeof *to_hash);
    sf_ledger_identify(&attempt->ledger, to_hash, &attempt->pacer, found, error);
    free(to_hash);
    if (error->status) return NULL;
    sf_pairing *pairings =
        team->rank == 0 ? sf_inventory_pair(held, found) : sf_alloc(found->count, sizeof *pairings);
    sf_team_broadcast(team, pairings, found->count * sizeof *pairings);
    return pairings;
}

/* A path may hold new rows only once its old ones are known to lie elsewhere. */
static sf_status check_reused_paths(const sf_inventory *held, const sf_inventory *found,
                                    const sf_pairing *pairings, const char *output, sf_error *error)
{
    bool *unpaired = sf_inventory_unpaired(held, pairings, found->count);
    sf_dictionary paths = {0};
    for (size_t i = 0; i < held->count; i++) {
        if (!unpaired[i]) continue;
        sf_dictionary_add(&paths, sf_word_of_text(held->entries[i].path));
        sf_dictionary_add(&paths, sf_word_of_text(held->entries[i].location));
    }
    for (size_t i = 0; !error->status && i < found->count; i++) {
        const sf_inventory_entry *entry = &found->entries[i];
        if (pairings[i].partner == SF_NOT_FOUND &&
            (is_among(&paths, sf_word_of_text(entry->path)) ||
             is_among(&paths, sf_word_of_text(entry->location))))
            sf_fail(error, SF_INVALID,
                    "%s has other rows than %s holds from it, and rows cannot be taken out; put "
                    "new rows in new partitions, or start over with 'shardfit run --fresh'",
                    entry->path, output);
    }
    sf_dictionary_clear(&paths);
    free(unpaired);
    return error->status;
}

/* Format 1 took some fill values for data, so a file that it hashed may now hash otherwise. */
static sf_status check_reread(const sf_settings *settings, const sf_inventory *held,
                              const sf_inventory *found, const sf_pairing *pairings,
                              sf_error *error)
{
    bool *unpaired = sf_inventory_unpaired(held, pairings, found->count);
    sf_dictionary stamps = {0};
    for (size_t i = 0; i < held->count; i++)
        if (unpaired[i] && !held->entries[i].stamp.inode)
            sf_dictionary_add(&stamps,
                              sf_word_of(&held->entries[i].stamp.modified, sizeof(uint64_t)));
    for (size_t i = 0; settings->equal_partitions != SF_EQUAL_NEW && i < found->count; i++) {
        const sf_inventory_entry *entry = &found->entries[i];
        if (pairings[i].partner == SF_NOT_FOUND &&
            is_among(&stamps, sf_word_of(&entry->stamp.modified, sizeof(uint64_t))))
            sf_fail(error, SF_INVALID,
                    "%s has the size and time of a partition that %s holds in format 1, but reads "
                    "otherwise. If it is that file, format 1 took its fill values for data: start "
                    "over with 'shardfit run' and another output. If it is new, add --set "
                    "input.equal_partitions=new",
                    entry->path, settings->output);
    }
    sf_dictionary_clear(&stamps);
    free(unpaired);
    return error->status;
}

/* Settles the uncertain pairs as the job says. */
static sf_status rule_on_doubts(const sf_settings *settings, const sf_inventory *held,
                                const sf_inventory *found, sf_pairing *pairings, sf_error *error)
{
    for (size_t i = 0; i < found->count; i++) {
        if (pairings[i].relation != SF_UNCERTAIN) continue;
        if (settings->equal_partitions == SF_EQUAL_REFUSE)
            return sf_fail(
                error, SF_INVALID,
                "%s has the same values as %s, which %s holds, and may be that file or a new one. "
                "If it has new rows, add --set input.equal_partitions=new; if it was moved or "
                "copied, add --set input.equal_partitions=moved",
                found->entries[i].path, held->entries[pairings[i].partner].path, settings->output);
        if (settings->equal_partitions == SF_EQUAL_NEW)
            pairings[i] = (sf_pairing){SF_NOT_FOUND, SF_UNRELATED};
    }
    return SF_OK;
}

/* A held entry changes places with its partner, so that the results follow their files. */
static void sort_partitions(sf_inventory *held, sf_inventory *found, const sf_pairing *pairings,
                            sf_arrivals *arrivals)
{
    sf_strings passed = {0};
    for (size_t i = 0; i < found->count; i++) {
        const sf_inventory_entry now = found->entries[i];
        if (pairings[i].partner == SF_NOT_FOUND) {
            if (now.fingerprint.rows > 0) sf_strings_add(&arrivals->paths, now.path);
            continue;
        }
        sf_inventory_entry *old = &held->entries[pairings[i].partner];
        if (strcmp(old->location, now.location) != 0)
            sf_strings_take(&passed, sf_format("%s (was %s)", now.path, old->path));
        else if (old->stamp.modified != now.stamp.modified)
            sf_strings_take(&passed, sf_format("%s (touched)", now.path));
        arrivals->has_ruling |= pairings[i].relation == SF_UNCERTAIN;
        found->entries[i] = *old;
        *old = now;
    }
    char *listed = sf_strings_join(&passed, 4);
    if (passed.count) sf_log("passing over files whose rows are counted already: %s", listed);
    free(listed);
    sf_strings_clear(&passed);
}

sf_status sf_arrivals_find(sf_attempt *attempt, sf_inventory *held, sf_arrivals *arrivals,
                           sf_error *error)
{
    *arrivals = (sf_arrivals){0};
    const sf_team *team = attempt->context.team;
    sf_inventory found = sf_ledger_inventory(&attempt->ledger);
    sf_pairing *pairings = pair_partitions(attempt, held, &found, error);
    if (pairings && team->rank == 0) {
        check_reread(attempt->settings, held, &found, pairings, error);
        check_reused_paths(held, &found, pairings, attempt->settings->output, error);
    }
    if (sf_team_agree(team, error) == SF_OK && pairings &&
        rule_on_doubts(attempt->settings, held, &found, pairings, error) == SF_OK)
        sort_partitions(held, &found, pairings, arrivals);
    free(pairings);
    sf_inventory_clear(&found);
    return error->status;
}
