#include "opencl/cards.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <xxhash.h>

#include "core/memory.h"
#include "opencl/api.h"

enum { MOST_PLATFORMS = 16, MOST_DEVICES = 64 };

/* Queries of extensions, which older headers lack. A driver without one returns an error. */
enum {
    KHR_UUID = 0x106A,
    KHR_PCI_BUS_INFO = 0x410F,
    NV_PCI_BUS = 0x4008,
    NV_PCI_SLOT = 0x4009,
    NV_PCI_DOMAIN = 0x400A,
    AMD_TOPOLOGY = 0x4037
};

sf_status sf_opencl_wanted_kind(sf_opencl_kind *kind, sf_error *error)
{
    const char *name = getenv("SHARDFIT_OPENCL_DEVICE");
    *kind = name && strcasecmp(name, "cpu") == 0 ? SF_OPENCL_CPU : SF_OPENCL_GPU;
    if (name && *name && *kind == SF_OPENCL_GPU && strcasecmp(name, "gpu") != 0)
        sf_fail(error, SF_INVALID, "SHARDFIT_OPENCL_DEVICE is '%s'; unset it, or choose gpu or cpu",
                name);
    return error->status;
}

static bool ask(const sf_opencl_api *api, cl_device_id id, cl_device_info query, void *answer,
                size_t size)
{
    return api->get_device_info(id, query, size, answer, NULL) == CL_SUCCESS;
}

static char *ask_text(const sf_opencl_api *api, cl_device_id id, cl_device_info query)
{
    size_t size = 0;
    api->get_device_info(id, query, 0, NULL, &size);
    char *text = sf_alloc(size + 1, 1);
    ask(api, id, query, text, size);
    return text;
}

static bool is_able(const sf_opencl_api *api, cl_device_id id)
{
    char *extensions = ask_text(api, id, CL_DEVICE_EXTENSIONS);
    const bool able =
        strstr(extensions, "cl_khr_fp64") && strstr(extensions, "cl_khr_int64_base_atomics");
    free(extensions);
    return able;
}

static void find_address(const sf_opencl_api *api, cl_device_id id, sf_card *card)
{
    struct {
        cl_uint domain, bus, device, function;
    } at = {0};
    struct {
        cl_uint type;
        cl_uchar unused[17], bus, device, function;
    } amd;
    cl_uint slot;
    if (ask(api, id, NV_PCI_BUS, &at.bus, sizeof at.bus) &&
        ask(api, id, NV_PCI_SLOT, &slot, sizeof slot)) {
        ask(api, id, NV_PCI_DOMAIN, &at.domain, sizeof at.domain);
        at.device = slot / 8, at.function = slot % 8;
    } else if (!ask(api, id, KHR_PCI_BUS_INFO, &at, sizeof at)) {
        if (!ask(api, id, AMD_TOPOLOGY, &amd, sizeof amd)) return;
        at.bus = amd.bus, at.device = amd.device, at.function = amd.function;
    }
    snprintf(card->address, sizeof card->address, "%04x:%02x:%02x.%x", at.domain & 0xffff,
             at.bus & 0xff, at.device & 0x1f, at.function & 7);
}

static sf_card describe(const sf_opencl_api *api, cl_device_id id, size_t index)
{
    cl_uint units = 0;
    cl_ulong bytes = 0, largest = 0;
    ask(api, id, CL_DEVICE_MAX_COMPUTE_UNITS, &units, sizeof units);
    ask(api, id, CL_DEVICE_GLOBAL_MEM_SIZE, &bytes, sizeof bytes);
    ask(api, id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, &largest, sizeof largest);
    sf_card card = {
        .id = id, .units = units, .bytes = (double)bytes, .largest_buffer = (double)largest};
    char *name = ask_text(api, id, CL_DEVICE_NAME);
    snprintf(card.name, sizeof card.name, "%s", name);
    free(name);
    find_address(api, id, &card);

    /* Parts of one card share its address. An index holds only if all processes see all cards. */
    cl_uchar uuid[16] = {0};
    const bool is_known = ask(api, id, KHR_UUID, uuid, sizeof uuid) || *card.address;
    card.identity = is_known ? XXH3_64bits_withSeed(uuid, sizeof uuid,
                                                    XXH3_64bits(card.address, sizeof card.address))
                             : index;
    return card;
}

sf_status sf_opencl_find_cards(sf_opencl_kind kind, sf_card *cards, size_t most, size_t *count,
                               sf_error *error)
{
    sf_opencl_api api;
    *count = 0;
    if (sf_opencl_load(&api, error)) return error->status;

    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint platform_count = 0;
    api.get_platforms(MOST_PLATFORMS, platforms, &platform_count);
    size_t seen = 0, most_units = 0;
    for (size_t p = 0; p < sf_min(platform_count, MOST_PLATFORMS); p++) {
        cl_device_id ids[MOST_DEVICES];
        cl_uint id_count = 0;
        if (api.get_devices(platforms[p],
                            kind == SF_OPENCL_CPU ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_GPU,
                            MOST_DEVICES, ids, &id_count) != CL_SUCCESS)
            continue;
        seen += id_count;
        sf_card able[MOST_DEVICES];
        size_t able_count = 0, units = 0;
        for (size_t i = 0; i < sf_min(id_count, MOST_DEVICES) && able_count < most; i++) {
            if (!is_able(&api, ids[i])) continue;
            able[able_count] = describe(&api, ids[i], i);
            units += able[able_count++].units;
        }
        if (units <= most_units) continue;
        most_units = units;
        *count = able_count;
        memcpy(cards, able, able_count * sizeof *cards);
    }
    if (*count > 0) return SF_OK;
    return sf_fail(error, SF_INVALID, "OpenCL shows no %s%s", kind == SF_OPENCL_CPU ? "CPU" : "GPU",
                   seen ? " that has doubles and 64-bit atomics" : "");
}
