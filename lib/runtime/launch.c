/* Starting and stopping a team: MPI, the launcher, and this rank's place on its host. */
#include "runtime/team.h"

#include <limits.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#include "core/log.h"
#include "core/memory.h"
#include "runtime/placement.h"

enum { SILENT_NANOSECONDS = 200 * 1000 * 1000, ABORT_SECONDS = 10 };

/* What each launcher tells its tasks. An inner launcher comes before one that it can run under. */
static const struct {
    const char *name, *size_variable, *rank_variable;
} launchers[] = {
    {"Open MPI's mpiexec", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
    {"the launcher", "PMI_SIZE", "PMI_RANK"},
    {"srun", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID"},
};

/* The number that a variable starts with, or 0. */
static size_t environment_count(const char *name)
{
    const char *text = getenv(name);
    const long count = text ? strtol(text, NULL, 10) : 0;
    return count > 0 ? (size_t)count : 0;
}

/* Under a launcher that MPI cannot talk to, each task believes that it is the whole job. */
static sf_status check_launcher(const sf_team *team, sf_error *error)
{
    for (size_t i = 0; team->size == 1 && i < SF_COUNT(launchers); i++) {
        const size_t tasks = environment_count(launchers[i].size_variable);
        if (tasks == 1) break;
        if (tasks == 0) continue;
        if (environment_count(launchers[i].rank_variable) > 0) {
            sf_log_silence();
            sleep(1); /* the first exit ends all tasks, so let the one that reports go first */
        }
        return sf_fail(error, SF_INVALID,
                       "%s started %zu tasks, but MPI sees only 1; start shardfit with the "
                       "launcher of the MPI that it was built with: for MPICH, mpiexec.mpich or "
                       "srun --mpi=pmi2",
                       launchers[i].name, tasks);
    }
    return SF_OK;
}

static uint64_t hash_text(const char *text)
{
    return XXH3_64bits(text, strlen(text));
}

static int compare_hashes(const void *a, const void *b)
{
    const uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

/* Collective. Counts the hosts, and finds the ranks with which this one must share `granted`. */
static sf_placement_request meet_neighbours(sf_team *team, hwloc_const_cpuset_t granted)
{
    char host[HOST_NAME_MAX + 1] = "", *cpus = NULL;
    gethostname(host, sizeof host - 1);
    hwloc_bitmap_asprintf(&cpus, granted);
    uint64_t *hosts = sf_alloc(2 * team->size, sizeof *hosts), *grants = hosts + team->size;
    hosts[team->rank] = hash_text(host);
    grants[team->rank] = hash_text(sf_allocated(cpus));
    sf_team_max(team, hosts, 2 * team->size);

    sf_placement_request request = {0};
    for (size_t rank = 0; rank < team->size; rank++) {
        team->host_ranks += hosts[rank] == hosts[team->rank];
        if (hosts[rank] != hosts[team->rank] || grants[rank] != grants[team->rank]) continue;
        request.ranks++;
        request.index += rank < team->rank;
    }
    qsort(hosts, team->size, sizeof *hosts, compare_hashes);
    for (size_t rank = 0; rank < team->size; rank++)
        team->host_count += rank == 0 || hosts[rank] != hosts[rank - 1];
    free(hosts);
    free(cpus);
    return request;
}

/* The CPUs that Slurm, the launcher or the user left to this process. */
static hwloc_cpuset_t granted_cpus(hwloc_topology_t topology)
{
    hwloc_cpuset_t granted = sf_allocated(hwloc_bitmap_alloc());
    hwloc_const_cpuset_t allowed = hwloc_topology_get_allowed_cpuset(topology);
    /* With places, OpenMP has already narrowed the main thread to the first of them. */
    for (int place = 0; place < omp_get_num_places(); place++) {
        const int count = omp_get_place_num_procs(place);
        int *ids = sf_alloc((size_t)count, sizeof *ids);
        omp_get_place_proc_ids(place, ids);
        for (int i = 0; i < count; i++) hwloc_bitmap_set(granted, (unsigned)ids[i]);
        free(ids);
    }
    if (hwloc_bitmap_iszero(granted)) hwloc_get_cpubind(topology, granted, HWLOC_CPUBIND_THREAD);
    hwloc_bitmap_and(granted, granted, allowed);
    if (hwloc_bitmap_iszero(granted)) hwloc_bitmap_copy(granted, allowed);
    return granted;
}

/* OpenMP may give fewer threads than it is asked for, as under OMP_THREAD_LIMIT or
 * OMP_MAX_ACTIVE_LEVELS=0. With dynamic adjustment off, it gives the same number each time. */
static size_t granted_threads(size_t wanted)
{
    size_t count = 0;
#pragma omp parallel num_threads(wanted) reduction(+ : count)
    count++;
    return count;
}

/* Collective. */
static void place_threads(sf_team *team, hwloc_topology_t topology)
{
    hwloc_cpuset_t granted = granted_cpus(topology);
    sf_placement_request request = meet_neighbours(team, granted);
    request.threads = environment_count("OMP_NUM_THREADS");
    sf_placement placement = sf_placement_plan(topology, granted, request);

    /* A site that does not bind tasks still counts their CPUs. */
    const size_t task_cpus = environment_count("SLURM_CPUS_PER_TASK");
    const size_t most = granted_threads(
        !request.threads && task_cpus ? sf_min(placement.threads, task_cpus) : placement.threads);
    if (placement.threads > most) {
        sf_placement_clear(&placement);
        request.threads = most;
        placement = sf_placement_plan(topology, granted, request);
    }

    const bool user_binds = getenv("OMP_PROC_BIND") || omp_get_num_places() > 0;
    const bool bound = !user_binds && sf_placement_apply(topology, &placement);
    uint64_t maxima[] = {!(bound && placement.pinned), placement.oversubscribed, placement.threads};
    sf_team_max(team, maxima, SF_COUNT(maxima));
    hwloc_bitmap_zero(granted);
    for (size_t thread = 0; thread < placement.threads; thread++)
        hwloc_bitmap_or(granted, granted, placement.cpus[thread]);
    hwloc_bitmap_list_asprintf(&team->cpus, granted);
    team->threads = placement.threads;
    team->pinned = maxima[0] == 0;
    team->oversubscribed = maxima[1] > 0;
    team->most_threads = maxima[2];
    sf_placement_clear(&placement);
    hwloc_bitmap_free(granted);
}

static bool has_launcher(void)
{
    static const char *const prefixes[] = {"PMI",   "OMPI_COMM_", "SLURM_STEP", "PALS_",
                                           "ALPS_", "MPIRUN_",    "MPI_"};
    for (char **variable = environ; *variable; variable++)
        for (size_t i = 0; i < SF_COUNT(prefixes); i++)
            if (strncmp(*variable, prefixes[i], strlen(prefixes[i])) == 0) return true;
    return false;
}

/* As far as the launcher tells. Hydra, the mpiexec of MPICH, counts the ranks on this host. */
static bool is_on_one_host(void)
{
    const size_t ranks = environment_count("PMI_SIZE");
    return !has_launcher() || (ranks > 0 && ranks == environment_count("MPI_LOCALNRANKS"));
}

/* Keeps MPI and hwloc from looking for what the job cannot use, which would take most of a small
 * job's time. What the user has set stays. */
static void narrow_discovery(void)
{
    /* The first would load ICU, and the others start every GPU driver on the node. */
    setenv("HWLOC_PLUGINS_BLACKLIST",
           "hwloc_xml_libxml,hwloc_opencl,hwloc_gl,hwloc_cuda,hwloc_nvml,hwloc_rsmi,"
           "hwloc_levelzero",
           false);
    if (!is_on_one_host()) return;
    /* The x86 component visits each CPU in turn, to ask it what Linux has already said. */
    setenv("HWLOC_COMPONENTS", "-x86,-pci,-linux:pci,-linux:io", false);
    setenv("UCX_TLS", has_launcher() ? "self,sm" : "self", false);
}

static bool has_started_mpi(void)
{
    int has_started;
    MPI_Initialized(&has_started);
    return has_started;
}

void sf_team_need_mpi(void)
{
    int level;
    /* Worker threads reach MPI through parallel HDF5, one at a time. Only the watchdog needs more.
     */
    if (!has_started_mpi()) MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
}

sf_status sf_team_start(sf_team **team, sf_error *error)
{
    const double start_time = sf_clock();
    narrow_discovery();
    int rank = 0, size = 1, level = MPI_THREAD_MULTIPLE;
    if (has_launcher()) {
        sf_team_need_mpi();
        MPI_Query_thread(&level);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_size(MPI_COMM_WORLD, &size);
    }
    *team = sf_alloc(1, sizeof **team);
    **team = (sf_team){.rank = (size_t)rank,
                       .size = (size_t)size,
                       .start_time = start_time,
                       .comm = MPI_COMM_WORLD,
                       .traffic = sf_alloc(1, sizeof(sf_traffic))};
    if (rank != 0) sf_log_silence();
    if (check_launcher(*team, error)) return error->status;
    if (level < MPI_THREAD_SERIALIZED)
        sf_fail(error, SF_FAILED, "this MPI was built without support for threads");

    hwloc_topology_t topology = NULL;
    if (hwloc_topology_init(&topology) || hwloc_topology_load(topology))
        sf_fail(error, SF_FAILED, "hwloc cannot read this machine's topology");
    omp_set_dynamic(0);
    if (sf_team_agree(*team, error) == SF_OK) place_threads(*team, topology);
    if (topology) hwloc_topology_destroy(topology);
    return error->status;
}

/* Collective. Over UCX's TCP, MPICH 4.0 can hang in MPI_Finalize: a rank that has closed its own
 * connections answers no more, so a peer that comes later waits for ever to close its. That takes a
 * peer which answered from within an earlier call, so all ranks get time to leave their last. */
static void fall_silent(const sf_team *team)
{
    sf_team_agree(team, &(sf_error){0});
    nanosleep(&(struct timespec){.tv_nsec = SILENT_NANOSECONDS}, NULL);
}

/* MPI cannot be finalised while a thread is inside it. When a rank exits without that, Hydra, the
 * mpiexec of MPICH, kills the others and reports the kill, but it passes on the status of an abort.
 * With srun it is the other way round. */
void sf_team_exit(const sf_team *team, int status)
{
    const bool under_hydra = getenv("MPI_LOCALNRANKS");
    if (team->size > 1 && under_hydra) {
        close(STDERR_FILENO); /* MPI would add a message of its own */
        nanosleep(&(struct timespec){.tv_nsec = SILENT_NANOSECONDS}, NULL); /* ours goes first */
        if (team->rank == 0) MPI_Abort(team->comm, status);
        for (const double end = sf_clock() + ABORT_SECONDS; sf_clock() < end;) sleep(1);
    }
    _exit(status);
}

void sf_team_stop(sf_team *team)
{
    if (!team) return;
    sf_team_check_order(team, (sf_call){__func__, 0, __builtin_return_address(0)});
    if (team->host_count > 1) fall_silent(team);
    if (has_started_mpi()) MPI_Finalize();
    free(team->traffic);
    free(team->cpus);
    free(team);
}
