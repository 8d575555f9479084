#include "job/predict/csv_output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "job/stages.h"
#include "show/tidy/csv.h"
#include "show/tidy/predictions.h"
#include "store/archive.h"
#include "store/disk/files.h"

/* Whether the column at `start` has that name, or one such as NAME_upper. */
static bool is_named(const char *start, const char *name)
{
    start += *start == '"';
    const size_t length = strlen(name);
    return strncmp(start, name, length) == 0 && start[length] && strchr(",_\"\n", start[length]);
}

static bool names_a_model(const char *header)
{
    for (const char *comma = header; (comma = strchr(comma, ',')); comma++)
        for (size_t i = 0; i < sf_job_stage_count; i++)
            if (sf_job_stages[i].model && is_named(comma + 1, sf_job_stages[i].type->name))
                return true;
    return false;
}

/* CSV has no room for a mark of its writer, so the header must serve. */
static bool may_replace(const char *path, const sf_strings *dimensions)
{
    struct stat status;
    if (stat(path, &status)) return true;
    FILE *file = S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    if (!file) return false;
    char *header = NULL;
    bool is_own = status.st_size == 0;
    if (getline(&header, &(size_t){0}, file) > 0)
        is_own =
            names_a_model(header) && (is_named(header, "row") ||
                                      (dimensions->count && is_named(header, *dimensions->items)));
    free(header);
    fclose(file);
    return is_own;
}

sf_status sf_csv_output_check(const sf_predictor *predictor, sf_error *error)
{
    const char *path = predictor->request->output;
    if (predictor->team->rank == 0 && !may_replace(path, &predictor->table->schema.dimensions))
        sf_fail(error, SF_INVALID,
                "the output %s exists and does not hold shardfit's predictions; move it away, or "
                "choose another path",
                path);
    return sf_team_agree(predictor->team, error);
}

static void close_stream(FILE *stream, const char *name, sf_error *error)
{
    const bool has_failed = ferror(stream);
    if (fclose(stream) || has_failed)
        sf_fail(error, SF_FAILED, "cannot write %s: %s", name, strerror(errno));
}

sf_status sf_csv_output_write(const sf_team *team, const char *draft, const char *path,
                              const char *name, sf_error *error)
{
    sf_record *predictions;
    sf_tidy table = {0};
    FILE *stream = NULL;
    /* Each rank reads its own share of the rows. */
    if (sf_archive_read(NULL, draft, SF_PREDICTIONS, &predictions, error) == SF_OK)
        sf_tidy_of_predictions(predictions, SF_PREDICTIONS_TABLE, &table, error);
    if (team->rank == 0 && !error->status) {
        stream = fopen(path, "wxe");
        if (!stream) sf_fail(error, SF_FAILED, "cannot write %s: %s", name, strerror(errno));
    }
    if (sf_team_agree(team, error) == SF_OK) sf_csv_write_together(team, stream, &table, error);
    if (stream) close_stream(stream, name, error);
    sf_tidy_clear(&table);
    sf_record_destroy(predictions);
    return sf_team_agree(team, error);
}

sf_status sf_csv_output_print(const sf_record *predictions, sf_error *error)
{
    sf_tidy table;
    if (sf_tidy_of_predictions(predictions, SF_PREDICTIONS_TABLE, &table, error) == SF_OK)
        sf_csv_write(stdout, &table, error);
    sf_tidy_clear(&table);
    return error->status;
}

sf_status sf_csv_output_make_folder(const sf_team *team, char **folder, sf_error *error)
{
    /* Hosts seldom share their temporary folders. */
    const char *parent = team->host_count == 1 ? sf_temporary_folder() : ".";
    *folder = sf_format("%s/.shardfit-XXXXXX", parent);
    if (team->rank == 0 && !mkdtemp(*folder))
        sf_fail(error, sf_status_of_errno(),
                "cannot create a folder in %s, where the predictions wait until all are made: %s",
                parent, strerror(errno));
    sf_team_broadcast_new(team, (void **)folder, &(size_t){strlen(*folder) + 1});
    if (sf_team_agree(team, error) == SF_OK) return SF_OK;
    free(*folder);
    *folder = NULL;
    return error->status;
}
