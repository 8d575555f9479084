#include "store/disk/endings.h"

#include <string.h>

#include "core/memory.h"

/* Those of sf_file_format come first. Every ending has a space after it, and the usual one leads.
 */
static const struct {
    const char *name, *endings;
} formats[] = {
    [SF_HDF5] = {"HDF5", ".h5 .hdf5 .hdf .he5 "},
    [SF_HTML] = {"HTML", ".html .htm "},
    [SF_JSON] = {"JSON", ".json "},
    [SF_CSV] = {"delimited text", ".csv "},
    [SF_NETCDF] = {"netCDF", ".nc .nc4 .cdf "},
    [SF_C_SOURCE] = {"C", ".c .h "},
    {"delimited text", ".tsv .psv .tab "},
    {"plain text", ".txt .text .md .ini .toml .yaml .yml .tex "},
    {"JSON Lines", ".jsonl .ndjson "},
    {"binary JSON", ".ubj .ubjson .bson .msgpack "},
    {"XML", ".xml .pmml "},
    {"Parquet", ".parquet .parq .pq "},
    {"Arrow", ".arrow .feather .ipc "},
    {"ORC", ".orc "},
    {"Avro", ".avro "},
    {"a spreadsheet", ".xlsx .xls .ods "},
    {"a database", ".sqlite .sqlite3 .db .duckdb .sql "},
    {"NumPy's format", ".npy .npz "},
    {"a pickle", ".pkl .pickle .joblib "},
    {"R's format", ".rds .rda .rdata .fst "},
    {"MATLAB's format", ".mat "},
    {"the format of Stata, SPSS or SAS", ".dta .sav .sas7bdat .xpt "},
    {"a table for machine learning", ".arff .libsvm .svm "},
    {"HDF4", ".h4 .hdf4 "},
    {"Zarr", ".zarr "},
    {"FITS", ".fits "},
    {"ROOT's format", ".root "},
    {"ONNX", ".onnx "},
    {"a document", ".pdf .docx .pptx .ipynb "},
    {"an image", ".png .svg .jpg .jpeg .gif .tif .tiff "},
    {"a compressed file or an archive", ".gz .bz2 .xz .zst .lz4 .zip .7z .tar .tgz "},
};

static bool is_among(const char *ending, const char *endings)
{
    const size_t length = strlen(ending);
    for (const char *next = endings; *next; next += strcspn(next, " ") + 1)
        if (strcspn(next, " ") == length && strncasecmp(next, ending, length) == 0) return true;
    return false;
}

bool sf_ending_names(const char *path, sf_file_format format)
{
    const char *ending = strrchr(basename(path), '.');
    return ending && is_among(ending, formats[format].endings);
}

sf_status sf_ending_check(const char *path, sf_file_format format, sf_error *error)
{
    const char *ending = strrchr(basename(path), '.'), *usual = formats[format].endings;
    for (size_t i = 0; ending && i < SF_COUNT(formats); i++)
        if (i != format && is_among(ending, formats[i].endings))
            sf_fail(error, SF_INVALID,
                    "the name of the output %s stands for %s, but shardfit writes %s there; choose "
                    "another path, such as one that ends in %.*s",
                    path, formats[i].name, formats[format].name, (int)strcspn(usual, " "), usual);
    return error->status;
}
