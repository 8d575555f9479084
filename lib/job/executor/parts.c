#include "job/executor/parts.h"

#include "store/archive.h"

sf_status sf_parts_visit(const sf_team *team, sf_part_list parts, sf_part_visit *visit,
                         void *context, sf_error *error)
{
    for (size_t i = 0; !error->status && i < parts.count; i++) {
        const sf_part *part = &parts.items[i];
        sf_record *read = NULL;
        if (!part->record && sf_archive_read(team, part->path, SF_RESULTS, &read, error)) break;
        visit(context, i, read ? read : part->record, error);
        sf_error_locate(error, "%s", part->path);
        sf_record_destroy(read);
    }
    return error->status;
}
