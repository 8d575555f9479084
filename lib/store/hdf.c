#include "store/hdf.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/memory.h"
#include "store/driver.h"

enum { ACCOUNT_SIZE = 256 };

/* A failed system call is described at length; its own message is the useful part. */
static const char marker[] = "error message = '";

/* Why the system refused a read since a file was last opened, or empty. */
static char read_failure[ACCOUNT_SIZE];

static herr_t note_innermost(unsigned depth, const H5E_error2_t *entry, void *account)
{
    if (depth > 0 || !entry->desc) return 0;
    const char *system = strstr(entry->desc, marker);
    const char *text = system ? system + strlen(marker) : entry->desc;
    snprintf(account, ACCOUNT_SIZE, "%.*s", (int)strcspn(text, system ? "'" : "\n"), text);
    return 0;
}

static herr_t note_read_failure(unsigned depth, const H5E_error2_t *entry, void *account)
{
    const bool refused =
        entry->min_num == H5E_READERROR && entry->desc && strstr(entry->desc, marker);
    return refused ? note_innermost(depth, entry, account) : 0;
}

static herr_t watch_failures(hid_t stack, void *account)
{
    return H5Ewalk2(stack, H5E_WALK_UPWARD, note_read_failure, account);
}

void sf_hdf_start(void)
{
    static bool started;
    if (started) return;
    started = true;
    /* Locks fail on many parallel file systems. A property would not reach the files that HDF5
     * opens by itself, behind external links and virtual datasets, and this overrides it anyway. */
    setenv("HDF5_USE_FILE_LOCKING", "FALSE", true);
    /* At exit HDF5 would try again to close a file that it could not write, and crash. */
    H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, watch_failures, read_failure);
}

sf_status sf_hdf_check_reads(sf_error *error)
{
    if (!*read_failure) return error->status;
    *error = (sf_error){0};
    return sf_fail(error, SF_FAILED, "cannot read it: %s", read_failure);
}

sf_status sf_hdf_fail(sf_error *error, sf_status status, const char *format, ...)
{
    char message[sizeof error->message], account[ACCOUNT_SIZE] = "";
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note_innermost, account);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (!*account) return sf_fail(error, status, "%s", message);
    return sf_fail(error, status, "%s (%s)", message, account);
}

/* Only after a failure, since each of these questions is a call to the file system. */
static sf_status explain_refusal(const char *path, sf_error *error)
{
    sf_error own = {0};
    sf_hdf_fail(&own, SF_INVALID,
                "cannot open %s: it is damaged, still being written, or from an HDF5 newer "
                "than %d.%d",
                path, H5_VERS_MAJOR, H5_VERS_MINOR);
    if (*read_failure) {
        sf_hdf_check_reads(error);
        return sf_error_locate(error, "%s", path);
    }
    struct stat status;
    if (stat(path, &status) || access(path, R_OK))
        return sf_fail(error, SF_INVALID, "cannot open %s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode) || H5Fis_hdf5(path) == 0)
        return sf_fail(error, SF_INVALID, "%s is not an HDF5 file%s", path,
                       strcasestr(path, ".csv") ? "; convert it with 'shardfit import'" : "");
    return sf_fail(error, own.status, "%s", own.message);
}

hid_t sf_hdf_open(const char *path, sf_error *error)
{
    sf_hdf_start();
    *read_failure = '\0';
    const hid_t file = H5Fopen(path, H5F_ACC_RDONLY, sf_driver_properties());
    if (file < 0) explain_refusal(path, error);
    return file;
}

hid_t sf_hdf_open_to_write(const char *path)
{
    return H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT);
}

void sf_hdf_close(hid_t id)
{
    if (id <= 0) return;
    const hid_t account = H5Eget_current_stack();
    H5Idec_ref(id);
    H5Eset_current_stack(account);
}

H5I_type_t sf_hdf_kind(hid_t id)
{
    return id < 0 ? H5I_BADID : H5Iget_type(id);
}

static herr_t note_name(hid_t group, const char *name, const H5L_info_t *link, void *names)
{
    (void)group, (void)link;
    sf_strings_add(names, name);
    return 0;
}

bool sf_hdf_list(hid_t group, sf_strings *names)
{
    if (H5Literate(group, H5_INDEX_CRT_ORDER, H5_ITER_INC, NULL, note_name, names) >= 0)
        return true;
    sf_strings_clear(names);
    if (H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, note_name, names) < 0) return false;
    sf_strings_sort(names);
    return true;
}

void sf_hdf_reclaim(hid_t type, hid_t space, void *values)
{
#if H5_VERSION_GE(1, 12, 0)
    H5Treclaim(type, space, H5P_DEFAULT, values);
#else
    H5Dvlen_reclaim(type, space, H5P_DEFAULT, values);
#endif
}

hid_t sf_hdf_text_type(size_t width)
{
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, width ? width : H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    if (width) H5Tset_strpad(type, H5T_STR_NULLPAD);
    return type;
}

hid_t sf_hdf_boolean_type(void)
{
    const hid_t type = H5Tenum_create(H5T_NATIVE_INT8);
    H5Tenum_insert(type, "FALSE", &(int8_t){0});
    H5Tenum_insert(type, "TRUE", &(int8_t){1});
    return type;
}

hid_t sf_hdf_number_type(bool floating)
{
    return H5Tcopy(floating ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64);
}

bool sf_hdf_move_rows(hid_t dataset, hid_t type, size_t first, size_t count, void *rows,
                      bool writing)
{
    hsize_t start[H5S_MAX_RANK] = {first}, extent[H5S_MAX_RANK];
    const hid_t stored = H5Dget_space(dataset);
    const int rank = H5Sget_simple_extent_dims(stored, extent, NULL);
    extent[0] = count;
    const hid_t memory = H5Screate_simple(rank, extent, NULL);
    const bool moved =
        H5Sselect_hyperslab(stored, H5S_SELECT_SET, start, NULL, extent, NULL) >= 0 &&
        (writing ? H5Dwrite(dataset, type, memory, stored, H5P_DEFAULT, rows)
                 : H5Dread(dataset, type, memory, stored, H5P_DEFAULT, rows)) >= 0;
    sf_hdf_close(memory);
    sf_hdf_close(stored);
    return moved;
}

/* Opens an attribute, if it exists, and gives its number of elements. */
static hid_t open_attribute(hid_t object, const char *name, size_t *count)
{
    if (H5Aexists(object, name) <= 0) return H5I_INVALID_HID;
    const hid_t attribute = H5Aopen(object, name, H5P_DEFAULT), space = H5Aget_space(attribute);
    const hssize_t points = H5Sget_simple_extent_npoints(space);
    *count = points > 0 ? (size_t)points : 0;
    sf_hdf_close(space);
    return attribute;
}

bool sf_hdf_read_texts(hid_t object, const char *name, sf_strings *texts)
{
    size_t count;
    const hid_t attribute = open_attribute(object, name, &count);
    if (attribute < 0) return false;
    const hid_t type = H5Aget_type(attribute);
    const bool variable = H5Tis_variable_str(type) > 0;
    const size_t size = variable ? sizeof(char *) : H5Tget_size(type);
    void *cells = sf_alloc(count, size);
    const bool read = H5Tget_class(type) == H5T_STRING && H5Aread(attribute, type, cells) >= 0;
    for (size_t i = 0; read && i < count; i++) {
        if (variable) {
            char *text = ((char **)cells)[i];
            sf_strings_add(texts, text ? text : "");
            H5free_memory(text);
        } else {
            sf_strings_take(texts, sf_allocated(strndup((char *)cells + i * size, size)));
        }
    }
    free(cells);
    sf_hdf_close(type);
    sf_hdf_close(attribute);
    return read;
}

bool sf_hdf_read_numbers(hid_t object, const char *name, double **numbers, size_t *count)
{
    const hid_t attribute = open_attribute(object, name, count);
    *numbers = NULL;
    if (attribute < 0) return false;
    double *values = sf_alloc(*count, sizeof *values);
    const bool read = *count > 0 && H5Aread(attribute, H5T_NATIVE_DOUBLE, values) >= 0;
    if (read)
        *numbers = values;
    else
        free(values);
    sf_hdf_close(attribute);
    return read;
}

static bool write_scalar(hid_t object, const char *name, hid_t type, const void *value)
{
    const hid_t space = H5Screate(H5S_SCALAR);
    const hid_t attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    const bool written = attribute >= 0 && H5Awrite(attribute, type, value) >= 0;
    sf_hdf_close(attribute);
    sf_hdf_close(space);
    return written;
}

bool sf_hdf_write_text(hid_t object, const char *name, const char *text)
{
    /* Of fixed length, since parallel HDF5 cannot write the other kind. */
    const hid_t type = sf_hdf_text_type(sf_max(strlen(text), 1));
    const bool written = write_scalar(object, name, type, text);
    sf_hdf_close(type);
    return written;
}

bool sf_hdf_write_integer(hid_t object, const char *name, int64_t value)
{
    return write_scalar(object, name, H5T_NATIVE_INT64, &value);
}
