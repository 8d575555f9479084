#include "store/driver.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/memory.h"

enum { PAGE_BYTES = 64 << 10, PAGE_ALIGNMENT = 4096, PAGE_COUNT = 4 };

typedef struct {
    char *data;
    size_t offset, bytes;
} page;

typedef struct {
    H5FD_t public; /* HDF5's part, which must come first */
    sf_open_file file;
    haddr_t end_of_addresses;
    page pages[PAGE_COUNT]; /* the most recently used first */
} driven_file;

/* A read to this address only notes what was asked for. H5Dget_chunk_info_by_coord would tell the
 * same, but before HDF5 1.14 it walks the whole index for each chunk. */
static sf_chunk_place probe;

static H5FD_t *open_file(const char *path, unsigned flags, hid_t properties, haddr_t highest)
{
    (void)properties, (void)highest;
    static uint64_t openings;
    if (flags & H5F_ACC_RDWR) return NULL;
    sf_open_file file = {open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), .serial = ++openings};
    if (file.descriptor < 0) return NULL;
    if (fstat(file.descriptor, &file.status) || !S_ISREG(file.status.st_mode)) {
        close(file.descriptor);
        return NULL;
    }
    driven_file *self = sf_alloc(1, sizeof *self);
    self->file = file;
    return &self->public;
}

static herr_t close_file(H5FD_t *file)
{
    driven_file *self = (driven_file *)file;
    close(self->file.descriptor);
    for (size_t i = 0; i < PAGE_COUNT; i++) free(self->pages[i].data);
    free(self);
    return 0;
}

static int compare_files(const H5FD_t *first, const H5FD_t *second)
{
    const struct stat *a = &((const driven_file *)first)->file.status;
    const struct stat *b = &((const driven_file *)second)->file.status;
    if (a->st_dev != b->st_dev) return a->st_dev < b->st_dev ? -1 : 1;
    return (a->st_ino > b->st_ino) - (a->st_ino < b->st_ino);
}

/* With a descriptor, HDF5 also seeks linked files beside the target of a symbolic link. */
static herr_t list_features(const H5FD_t *file, unsigned long *features)
{
    (void)file;
    *features = H5FD_FEAT_DATA_SIEVE | H5FD_FEAT_POSIX_COMPAT_HANDLE;
    return 0;
}

static haddr_t get_end_of_addresses(const H5FD_t *file, H5FD_mem_t type)
{
    (void)type;
    return ((const driven_file *)file)->end_of_addresses;
}

static herr_t set_end_of_addresses(H5FD_t *file, H5FD_mem_t type, haddr_t address)
{
    (void)type;
    ((driven_file *)file)->end_of_addresses = address;
    return 0;
}

static haddr_t get_end_of_file(const H5FD_t *file, H5FD_mem_t type)
{
    (void)type;
    return (haddr_t)((const driven_file *)file)->file.status.st_size;
}

static herr_t get_handle(H5FD_t *file, hid_t properties, void **handle)
{
    (void)properties;
    driven_file *self = (driven_file *)file;
    self->file.base = file->base_addr;
    *handle = &self->file;
    return 0;
}

/* As in HDF5's own driver, zeros follow the end of the file, and a failure has these words. */
static bool read_bytes(const driven_file *self, size_t offset, size_t bytes, char *data)
{
    size_t done = 0;
    while (done < bytes && offset + done < (size_t)self->file.status.st_size) {
        const ssize_t got =
            pread(self->file.descriptor, data + done, bytes - done, (off_t)(offset + done));
        if (got == 0) break;
        if (got > 0) done += (size_t)got;
        if (got > 0 || errno == EINTR) continue;
        const int cause = errno;
        H5Epush2(H5E_DEFAULT, __FILE__, __func__, __LINE__, H5E_ERR_CLS, H5E_IO, H5E_READERROR,
                 "error message = '%s'", strerror(cause));
        errno = cause;
        return false;
    }
    memset(data + done, 0, bytes - done);
    return true;
}

static bool holds(const page *held, size_t offset, size_t bytes)
{
    return offset >= held->offset && offset + bytes <= held->offset + held->bytes;
}

/* Brings the page that holds these bytes to the front. */
static bool turn_to(driven_file *self, size_t offset, size_t bytes)
{
    size_t index = 0;
    while (index < PAGE_COUNT - 1 && !holds(&self->pages[index], offset, bytes)) index++;
    const page found = self->pages[index];
    memmove(self->pages + 1, self->pages, index * sizeof found);
    page *front = self->pages;
    *front = found;
    if (holds(front, offset, bytes)) return true;

    if (!front->data) front->data = sf_resize(NULL, PAGE_BYTES, 1);
    front->offset = offset - offset % PAGE_ALIGNMENT;
    front->bytes = read_bytes(self, front->offset, PAGE_BYTES, front->data) ? PAGE_BYTES : 0;
    return front->bytes > 0;
}

static herr_t read_file(H5FD_t *file, H5FD_mem_t type, hid_t transfer, haddr_t address,
                        size_t bytes, void *data)
{
    (void)type, (void)transfer;
    driven_file *self = (driven_file *)file;
    if (data == &probe) {
        probe = (sf_chunk_place){.offset = address, .bytes = bytes};
        return 0;
    }
    if (bytes == 0) return 0;
    if (bytes > PAGE_BYTES - PAGE_ALIGNMENT) return read_bytes(self, address, bytes, data) ? 0 : -1;
    if (!turn_to(self, address, bytes)) return -1;
    memcpy(data, self->pages->data + (address - self->pages->offset), bytes);
    return 0;
}

static herr_t refuse_write(H5FD_t *file, H5FD_mem_t type, hid_t transfer, haddr_t address,
                           size_t bytes, const void *data)
{
    (void)file, (void)type, (void)transfer, (void)address, (void)bytes, (void)data;
    return -1;
}

static const H5FD_class_t driver = {
#ifdef H5FD_CLASS_VERSION
    .version = H5FD_CLASS_VERSION,
    .value = H5_VFD_RESERVED, /* the first number that needs no registration */
#endif
    .name = "shardfit",
    .maxaddr = INT64_MAX,
    .fc_degree = H5F_CLOSE_WEAK,
    .open = open_file,
    .close = close_file,
    .cmp = compare_files,
    .query = list_features,
    .get_eoa = get_end_of_addresses,
    .set_eoa = set_end_of_addresses,
    .get_eof = get_end_of_file,
    .get_handle = get_handle,
    .read = read_file,
    .write = refuse_write,
    .fl_map = H5FD_FLMAP_DICHOTOMY,
};

hid_t sf_driver_properties(void)
{
    static hid_t properties;
    if (properties) return properties;
    properties = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_driver(properties, H5FDregister(&driver), NULL);
    return properties;
}

const sf_open_file *sf_driver_file(hid_t file)
{
    void *handle = NULL;
    const hid_t access = H5Fget_access_plist(file);
    if (H5Pget_driver(access) == H5Pget_driver(sf_driver_properties()))
        H5Fget_vfd_handle(file, access, &handle);
    H5Pclose(access);
    return handle;
}

bool sf_driver_find_chunk(hid_t dataset, const hsize_t *start, sf_chunk_place *place)
{
    uint32_t skipped = 0;
    probe.bytes = 0;
#if H5_VERS_MAJOR >= 2
    const herr_t status =
        H5Dread_chunk2(dataset, H5P_DEFAULT, start, &skipped, &probe, &(size_t){SIZE_MAX});
#else
    const herr_t status = H5Dread_chunk(dataset, H5P_DEFAULT, start, &skipped, &probe);
#endif
    *place = (sf_chunk_place){probe.offset, probe.bytes, skipped};
    return status >= 0 && place->bytes > 0;
}
