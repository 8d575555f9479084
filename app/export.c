#include "job/export.h"

#include "command.h"

enum { OUTPUT, FORMAT };

static sf_status run(const sf_arguments *arguments, sf_error *error)
{
    static const sf_choice formats[] = {{"xgboost", SF_EXPORT_XGBOOST},
                                        {"netcdf", SF_EXPORT_NETCDF},
                                        {"c", SF_EXPORT_C},
                                        {NULL, SF_EXPORT_XGBOOST}};
    const int format = sf_argument_choice(arguments, FORMAT, formats, error);
    if (error->status) return error->status;
    return sf_export((sf_export_format)format, *arguments->operands.items,
                     sf_argument(arguments, OUTPUT), error);
}

const sf_command sf_export_command = {
    .name = "export",
    .operands = "RESULTS.h5",
    .summary = "Write models as C, trees for XGBoost, or groups as netCDF",
    .min_operands = 1,
    .max_operands = 1,
    .options =
        {
            [OUTPUT] = {"output", "FILE", "The file to write", 'o', true},
            [FORMAT] = {"format", "xgboost|c|netcdf", "The format to write (default: xgboost)"},
        },
    .run = run,
};
