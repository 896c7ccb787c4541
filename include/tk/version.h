#pragma once

#define TK_KERNELS_VERSION_MAJOR 0
#define TK_KERNELS_VERSION_MINOR 3
#define TK_KERNELS_VERSION_PATCH 0

/* The C++ API lies in this inline namespace, so that a program fails to link or load against another minor version,
   whose types may have another layout. */
#define TK_KERNELS_ABI v0_3
