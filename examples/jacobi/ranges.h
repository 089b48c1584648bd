/* NVTX ranges, which are left out where its headers are not installed. */
#ifndef JACOBI_RANGES_H
#define JACOBI_RANGES_H

#ifdef HAVE_NVTX
#include <nvtx3/nvToolsExt.h>
#else
#define nvtxRangePushA(name) ((void)0)
#define nvtxRangePop() ((void)0)
#endif

#endif
