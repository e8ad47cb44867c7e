#pragma once

/* The release of rocSHMEM whose interface this is. */
#define ROCSHMEM_VERSION "3.7.0"
#define ROCSHMEM_VENDOR_MAJOR_VERSION 3
#define ROCSHMEM_VENDOR_MINOR_VERSION 7
#define ROCSHMEM_VENDOR_PATCH_VERSION 0
#define ROCSHMEM_VENDOR_STRING "rocSHMEM " ROCSHMEM_VERSION " on Railyard"

/* The release of OpenSHMEM that it follows. */
#define ROCSHMEM_MAJOR_VERSION 1
#define ROCSHMEM_MINOR_VERSION 4

#define ROCSHMEM_MAX_NAME_LEN 64
#define ROCSHMEM_UNIQUE_ID_BYTES 128
