# shellcheck shell=bash disable=SC2034 # the lists are used by the scripts that source this file
# The Debian 12 packages that shardfit needs, and how to install them.

build_packages=(
    gcc make cmake mpich libmpich-dev libhdf5-mpich-dev hdf5-tools libscalapack-mpich-dev
    libhwloc-dev libopenblas-openmp-dev libinih-dev libxxhash-dev libdeflate-dev libcsv-dev
    libzstd-dev liblz4-dev libblosc-dev libaec-dev
    libjansson-dev liblzf-dev libutf8proc-dev zlib1g-dev opencl-c-headers
)

test_packages=(
    libcmocka-dev slurmctld slurmd slurm-client munge iproute2 procps pocl-opencl-icd oclgrind time
    python3-h5py python3-numpy python3-scipy python3-statsmodels python3-xgboost
    python3-pandas python3-tables python3-netcdf4 python3-sklearn libblas3 liblapack3
    python3-xarray python3-cftime python3-anndata
    chromium fonts-liberation dpkg-dev file groff-base
)
if [[ $(uname -m) == x86_64 ]]; then
    test_packages+=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross)
fi

# libomp-14-dev has the omp.h that clang-tidy can read.
lint_packages=(git clang-format clang-tidy libomp-14-dev shellcheck flake8 mypy)

fuzz_packages=(clang libclang-rt-14-dev libomp-14-dev python3-h5py)

# install_missing PACKAGE...: needs neither root nor a network when all are there.
install_missing() {
    local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get --yes)
    for package; do
        [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == \
            installed* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    echo "Installing ${missing[*]}" >&2
    "${apt[@]}" update
    "${apt[@]}" install --no-install-recommends "${missing[@]}"
}
