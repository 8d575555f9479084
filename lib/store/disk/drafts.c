#include "store/disk/drafts.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "core/bits.h"
#include "core/dictionary.h"
#include "store/disk/files.h"

#define ENDING ".partial"

enum { TOKEN_DIGITS = 16, TAIL_BYTES = TOKEN_DIGITS + sizeof ENDING - 1 };

static uint64_t new_token(void)
{
    char host[HOST_NAME_MAX + 1] = "";
    struct timespec now;
    gethostname(host, sizeof host - 1);
    clock_gettime(CLOCK_REALTIME, &now);
    const uint64_t process = sf_random(sf_word_of_text(host).hash, (uint64_t)getpid());
    return sf_random(sf_random(process, (uint64_t)now.tv_sec), (uint64_t)now.tv_nsec);
}

char *sf_draft_name(const char *path)
{
    char *hidden = sf_path_hidden(path);
    char *draft = sf_format("%s.%016" PRIx64 ENDING, hidden, new_token());
    free(hidden);
    return draft;
}

bool sf_is_draft_name(const char *name)
{
    const size_t length = strlen(name);
    if (*name != '.' || length < TAIL_BYTES + 2) return false;
    const char *token = name + length - TAIL_BYTES;
    return token[-1] == '.' && strspn(token, "0123456789abcdef") == TOKEN_DIGITS &&
           strcmp(token + TOKEN_DIGITS, ENDING) == 0;
}

sf_status sf_drafts_list(const char *path, sf_strings *drafts, sf_error *error)
{
    char *folder = sf_path_folder(path), *hidden = sf_path_hidden(path);
    const char *stem = basename(hidden);
    sf_strings names = {0};
    sf_folder_list(folder, &names, error);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        if (sf_is_draft_name(name) && strlen(name) == strlen(stem) + 1 + TAIL_BYTES &&
            strncmp(name, stem, strlen(stem)) == 0)
            sf_strings_take(drafts, sf_format("%s/%s", folder, name));
    }
    sf_strings_clear(&names);
    free(hidden);
    free(folder);
    return error->status;
}

void sf_draft_remove(const char *draft)
{
    const int folder = open(draft, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (folder < 0) {
        unlink(draft);
        return;
    }
    sf_strings names = {0};
    sf_folder_list(draft, &names, &(sf_error){0});
    for (size_t i = 0; i < names.count; i++) unlinkat(folder, names.items[i], 0);
    sf_strings_clear(&names);
    close(folder);
    rmdir(draft);
}

sf_status sf_drafts_remove(const char *path, sf_error *error)
{
    sf_strings drafts = {0};
    sf_drafts_list(path, &drafts, error);
    for (size_t i = 0; i < drafts.count; i++) sf_draft_remove(drafts.items[i]);
    sf_strings_clear(&drafts);
    return error->status;
}
