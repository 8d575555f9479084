#include "ingest/import.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "ingest/decisions.h"
#include "ingest/passes/conversion.h"
#include "ingest/passes/survey.h"
#include "ingest/types/notation.h"
#include "table/write/like.h"

typedef struct {
    const sf_import_settings *settings;
    sf_import_input input;
    sf_like like;
} importer;

static sf_status open_sources(importer *import, sf_error *error)
{
    const sf_import_settings *settings = import->settings;
    for (size_t i = 0; i < settings->paths.count && !error->status; i++)
        sf_csv_source_open(settings->paths.items[i], settings->rows.encoding,
                           &import->input.files[i].source, error);
    return error->status;
}

/* What has no name cannot be opened by another rank. */
static bool has_nameless_source(const sf_import_input *input)
{
    for (size_t i = 0; i < input->file_count; i++)
        if (input->files[i].source.spool >= 0) return true;
    return false;
}

/* Collective. Each rank takes the files whose middles lie in its share of all the bytes, and rank 0
 * the first file in any case. */
static void share_files(importer *import)
{
    sf_import_input *input = &import->input;
    const sf_team *team = input->team;
    sf_team_broadcast(team, input->files, input->file_count * sizeof *input->files);
    double total = 1, before = 0;
    for (size_t i = 0; i < input->file_count; i++) total += (double)input->files[i].source.bytes;
    for (size_t i = 0; i < input->file_count; i++) {
        sf_csv_source *source = &input->files[i].source;
        const double middle = i == 0 ? 0 : before + (double)source->bytes / 2;
        const size_t rank = (size_t)(middle / total * (double)team->size);
        before += (double)source->bytes;
        input->first_file += rank < team->rank;
        input->end_file += rank <= team->rank;
        if (team->rank == 0) continue;
        source->name = import->settings->paths.items[i];
        source->encoding = import->settings->rows.encoding;
    }
}

/* Collective. Of several failures, that of the first file is kept. */
static sf_status find_dialects(importer *import, sf_error *error)
{
    sf_import_input *input = &import->input;
    for (size_t i = 0; i < input->file_count; i++)
        input->files[i].settings = import->settings->rows;
    size_t failed = SIZE_MAX;
#pragma omp parallel for num_threads(input->team->threads) schedule(dynamic)
    for (size_t i = input->first_file; i < input->end_file; i++) {
        sf_error failure = {0};
        if (sf_csv_file_examine(&input->files[i], &failure) == SF_OK) continue;
#pragma omp critical(first_failure)
        if (i < failed) failed = i, *error = failure;
    }
    return sf_team_agree(input->team, error);
}

/* Collective. Those of the first file. */
static sf_status read_names(sf_import_input *input, sf_error *error)
{
    sf_buffer packed = {0};
    if (input->team->rank == 0) {
        sf_csv_rows rows;
        sf_csv_rows_open(&input->files[0], &input->kernels, &rows, error);
        for (size_t c = 0; c < rows.names.count; c++)
            sf_buffer_put_text(&packed, rows.names.items[c]);
        sf_csv_rows_close(&rows);
    }
    if (sf_team_agree(input->team, error) == SF_OK) {
        sf_team_broadcast_new(input->team, (void **)&packed.data, &packed.size);
        for (const char *next = packed.data; next && next < packed.data + packed.size;)
            sf_strings_add(&input->names.list, sf_buffer_get_text(&next));
    }
    free(packed.data);
    return error->status;
}

/* Collective. The columns are those of the earlier import, or else of the first file. */
static sf_status create_columns(importer *import, sf_error *error)
{
    const sf_import_settings *settings = import->settings;
    sf_import_input *input = &import->input;
    sf_strings *names = &input->names.list;
    input->names.origin = settings->like ? settings->like : input->files[0].source.name;
    if (settings->like) {
        sf_like_read(settings->like, SF_DATE_UNITS, &import->like, error);
        sf_strings_extend(names, &import->like.names);
    } else {
        read_names(input, error);
    }
    sf_column_names_index(&input->names);
    input->columns = sf_alloc(names->count, sizeof *input->columns);
    for (size_t c = 0; c < names->count; c++) {
        input->columns[c].name = names->items[c];
        if (settings->like) input->columns[c].like = &import->like.datasets[c];
    }
    if (!error->status)
        sf_csv_column_choices_apply(&settings->choices, names, input->columns, error);
    return sf_team_agree(input->team, error);
}

static void log_findings(const sf_import_input *input)
{
    for (size_t i = 0; i < input->file_count; i++) {
        const sf_file_findings *findings = &input->findings[i];
        if (findings->has_header) sf_log_header(&input->files[i], findings->is_hashed);
        if (findings->is_read)
            sf_log_lines(&input->files[i], &findings->lines, input->names.list.count);
    }
}

static uint64_t count_rows(const sf_import_input *input)
{
    uint64_t count = 0;
    for (size_t p = 0; p < input->piece_count; p++) count += input->pieces[p].row_count;
    return count;
}

/* Every rank comes to the same end. */
static sf_status decide_types(importer *import, sf_error *error)
{
    sf_import_input *input = &import->input;
    const size_t count = input->names.list.count;
    if (!count_rows(input) && !import->settings->like)
        return sf_fail(error, SF_INVALID,
                       "%s has a header but no rows, so its types are unknown; give --like",
                       input->files[0].source.name);
    sf_separators seen = {0};
    for (size_t i = 0; i < input->file_count; i++)
        *(input->files[i].dialect.syntax.separator == ';' ? &seen.semicolons : &seen.others) = true;
    sf_notation_settle(&input->notation, input->columns, count, seen, error);
    for (size_t c = 0; c < count && !error->status; c++)
        sf_csv_column_decide(&input->columns[c], &input->notation, error);
    if (!error->status) sf_log_columns(input->columns, count, &input->notation, &input->files[0]);
    return error->status;
}

/* Collective. */
static sf_status write_table(importer *import, sf_error *error)
{
    sf_import_input *input = &import->input;
    const size_t count = input->names.list.count;
    sf_stored_dataset *datasets = sf_alloc(count, sizeof *datasets);
    for (size_t c = 0; c < count; c++) datasets[c] = input->columns[c].stored;
    const sf_stored_table table = {datasets, count, count_rows(input),
                                   import->settings->partition_count};
    sf_writer *writer = sf_writer_start(input->team, import->settings->folder, &table, error);
    if (!error->status) sf_import_convert(input, writer, error);
    sf_writer_finish(writer, error);
    free(datasets);
    return error->status;
}

/* Collective. Rank 0 has opened the sources. */
static sf_status import_files(importer *import, sf_error *error)
{
    sf_import_input *input = &import->input;
    share_files(import);
    if (find_dialects(import, error) || create_columns(import, error)) return error->status;
    input->progress = sf_progress_start("importing", 0);
    sf_import_survey(input, import->settings->piece_bytes, error);
    log_findings(input);
    if (error->status || decide_types(import, error)) return error->status;
    return write_table(import, error);
}

static void clear(importer *import)
{
    sf_import_input *input = &import->input;
    for (size_t c = 0; c < input->names.list.count; c++) sf_csv_column_clear(&input->columns[c]);
    for (size_t i = 0; i < input->file_count; i++) sf_csv_source_close(&input->files[i].source);
    sf_column_names_clear(&input->names);
    sf_like_clear(&import->like);
    free(input->columns);
    free(input->pieces);
    free(input->findings);
    free(input->files);
}

sf_status sf_import(const sf_team *team, const sf_import_settings *settings, sf_error *error)
{
    const size_t count = settings->paths.count;
    importer import = {settings,
                       .input = {team, .file_count = count, .notation = settings->notation}};
    sf_import_input *input = &import.input;
    input->files = sf_alloc(count, sizeof *input->files);
    input->findings = sf_alloc(count, sizeof *input->findings);
    for (size_t i = 0; i < count; i++) input->files[i].source.spool = -1;
    sf_kernels_select(getenv("SHARDFIT_KERNELS"), &input->kernels, error);
    if (team->rank == 0 && !error->status && !sf_writer_check_folder(settings->folder, error))
        open_sources(&import, error);

    bool is_alone = has_nameless_source(input);
    sf_team_broadcast(team, &is_alone, sizeof is_alone);
    const sf_team first_rank = {.size = 1, .threads = team->threads};
    if (is_alone) input->team = &first_rank;
    if (!sf_team_agree(team, error) && (!is_alone || team->rank == 0)) import_files(&import, error);
    clear(&import);
    return sf_team_agree(team, error);
}
