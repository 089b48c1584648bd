# shellcheck shell=bash
# The aarch64 check of scripts/release-check. The host's own packages and its kernel's table of
# binary formats stay as they are.

readonly ARM=$WORK/aarch64
readonly SYSROOT=$ARM/sysroot
readonly ARM_LIB=$SYSROOT/usr/lib/aarch64-linux-gnu

make_sysroot() {
    local link
    debian gcc-aarch64-linux-gnu libc6-dev-arm64-cross mmdebstrap
    [[ ! -x $ARM/qemu/usr/bin/qemu-aarch64-static ]] || return 0
    mkdir -p "$ARM"
    [[ -d $SYSROOT ]] || mmdebstrap --variant=extract --architectures=arm64 \
        --include=libc-bin,libc6-dev,libopenmpi-dev,libmpich-dev,libhdf5-dev,zlib1g-dev,libdw-dev \
        "$SUITE" "$SYSROOT"
    find "$SYSROOT" -lname '/*' -print0 | while IFS= read -rd '' link; do
        ln -sfnr "$SYSROOT$(readlink "$link")" "$link"
    done
    # Static, or the host's loader would take LD_PRELOAD for its own.
    (cd "$ARM" && apt-get download qemu-user-static && dpkg-deb -x qemu-user-static_*.deb qemu)
}

# emulated COMMAND...: in it, programs for aarch64 can be run as any other. Needs Linux 6.7.
emulated() {
    # shellcheck disable=SC2016 # the inner shell expands these
    QEMU_LD_PREFIX=$SYSROOT unshare --map-root-user --mount bash -ec '
        mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
        sed "s|:/usr/|:$0/usr/|" "$0/usr/lib/binfmt.d/qemu-aarch64.conf" \
            >/proc/sys/fs/binfmt_misc/register
        exec "$@"' "$ARM/qemu" "$@"
}

# CMake would ask the host's mpicc, h5cc and pkg-config, so it is told where those libraries are.
readonly ARM_OPTIONS=(-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64
    -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc "-DCMAKE_SYSROOT=$SYSROOT"
    -DCMAKE_FIND_ROOT_PATH_MODE_{LIBRARY,INCLUDE,PACKAGE}'=ONLY'
    -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER
    -DCMAKE_DISABLE_FIND_PACKAGE_{CUDAToolkit,PkgConfig}'=ON' -DHDF5_C_COMPILER_EXECUTABLE=false
    "-DHDF5_ROOT=$ARM_LIB/hdf5/serial" "-DHDF5_C_INCLUDE_DIR=$SYSROOT/usr/include/hdf5/serial"
    -DMPI_SKIP_COMPILER_WRAPPER=ON "-DMPI_C_HEADER_DIR=$ARM_LIB/openmpi/include"
    -DMPI_C_LIB_NAMES=mpi "-DMPI_mpi_LIBRARY=$ARM_LIB/openmpi/lib/libmpi.so")

check_aarch64() {
    local nvtx=$CUDA/include/nvtx3 ranges
    [[ -d $nvtx ]] || fail "aarch64 needs NVTX's headers in $nvtx; set CUDA_HOME"
    make_packages
    make_sysroot
    build_in "$ARM" "${ARM_OPTIONS[@]}"
    example "$ARM/jacobi" aarch64-linux-gnu-gcc "--sysroot=$SYSROOT" -DHAVE_NVTX \
        -idirafter "$nvtx/.." "-I$ARM_LIB/openmpi/include" "-L$ARM_LIB/openmpi/lib" \
        -Wl,--no-as-needed -lmpi
    (
        cd "$ARM" || exit
        PATH=$ARM/source/build/bin:$PATH \
            emulated "$PACKAGES/try-installed" ./jacobi "mpirun$MPI_SUFFIX"
        check_with_packages
        ranges=$(reader/bin/gtgaps job.h5 --by blame -f csv | sed -n 2p)
        [[ $ranges == *,checkpoint,* ]] || fail "the wait is not blamed on that range: $ranges"
    )
}
