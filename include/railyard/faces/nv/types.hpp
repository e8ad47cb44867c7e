#pragma once

// NVSHMEM's types and constants. They have its values, since programs and other languages pass them as numbers.

#include <climits>
#include <cstdint>

// The release of NVSHMEM whose interface this is.
#define NVSHMEM_VENDOR_MAJOR_VERSION 3
#define NVSHMEM_VENDOR_MINOR_VERSION 5
#define NVSHMEM_VENDOR_PATCH_VERSION 0
#define NVSHMEM_VENDOR_VERSION 30500
#define NVSHMEM_VENDOR_STRING "NVSHMEM v3.5.0 on Railyard"

// The release of OpenSHMEM that it follows.
#define NVSHMEM_MAJOR_VERSION 1
#define NVSHMEM_MINOR_VERSION 3

#define NVSHMEM_MAX_NAME_LEN 256

// clang-format off
enum nvshmemx_cmp_type_t { NVSHMEM_CMP_EQ, NVSHMEM_CMP_NE, NVSHMEM_CMP_GT, NVSHMEM_CMP_LE, NVSHMEM_CMP_LT, NVSHMEM_CMP_GE };
enum nvshmemx_signal_op_t { NVSHMEM_SIGNAL_SET = 9, NVSHMEM_SIGNAL_ADD = 10 };
enum { NVSHMEM_THREAD_SINGLE, NVSHMEM_THREAD_FUNNELED, NVSHMEM_THREAD_SERIALIZED, NVSHMEM_THREAD_MULTIPLE };
enum { NVSHMEMX_INIT_WITH_MPI_COMM = 2, NVSHMEMX_INIT_WITH_SHMEM = 4, NVSHMEMX_INIT_WITH_UNIQUEID = 8 };
enum { NVSHMEMX_QP_HOST, NVSHMEMX_QP_DEFAULT, NVSHMEMX_QP_ANY = INT_MAX, NVSHMEMX_QP_ALL = INT_MAX };
enum { NVSHMEM_PE_INVALID = -1, NVSHMEMX_PE_ANY = 1 << 15, NVSHMEMX_PE_ALL = 1 << 15 };
// clang-format on

enum nvshmemx_status {
  NVSHMEMX_SUCCESS,
  NVSHMEMX_ERROR_INVALID_VALUE,
  NVSHMEMX_ERROR_OUT_OF_MEMORY,
  NVSHMEMX_ERROR_NOT_SUPPORTED,
  NVSHMEMX_ERROR_SYMMETRY,
  NVSHMEMX_ERROR_GPU_NOT_SELECTED,
  NVSHMEMX_ERROR_COLLECTIVE_LAUNCH_FAILED,
  NVSHMEMX_ERROR_INTERNAL
};

enum nvshmemx_init_status_t {
  NVSHMEM_STATUS_NOT_INITIALIZED,
  NVSHMEM_STATUS_IS_BOOTSTRAPPED,
  NVSHMEM_STATUS_IS_INITIALIZED,
  NVSHMEM_STATUS_LIMITED_MPG,
  NVSHMEM_STATUS_FULL_MPG
};

enum nvshmem_team_id_t {
  NVSHMEM_TEAM_INVALID = -1,
  NVSHMEM_TEAM_WORLD,
  NVSHMEM_TEAM_SHARED,
  NVSHMEMX_TEAM_NODE,
  NVSHMEMX_TEAM_SAME_MYPE_NODE
};

using nvshmem_team_t = std::int32_t;
using nvshmemx_team_t = nvshmem_team_t;
using nvshmemx_team_uniqueid_t = std::uint64_t;
using nvshmemx_qp_handle_t = int;

struct nvshmem_team_config_t {
  int version;
  int num_contexts;
  nvshmemx_team_uniqueid_t uniqueid;
};

/// All of its bytes are the id, `version` too.
struct nvshmemx_uniqueid_t {
  int version;
  char internal[124];
};

struct nvshmemx_uniqueid_args_t {
  int version;
  nvshmemx_uniqueid_t* id;
  int myrank;
  int nranks;
};

struct nvshmemx_init_args_t {
  int version;
  nvshmemx_uniqueid_args_t uid_args;
  int cuda_device_id;
};

struct nvshmemx_init_attr_t {
  int version;
  void* mpi_comm;  ///< Points at an MPI_Comm.
  nvshmemx_init_args_t args;
};

/// In `version`, it marks attributes that came from their initializer. Programs also pass ones with only `mpi_comm`
/// set.
#define RAILYARD_NV_INITIALIZED 0x726c7964

// clang-format off
#define NVSHMEMX_UNIQUEID_INITIALIZER {0, {0}}
#define NVSHMEMX_UNIQUEID_ARGS_INITIALIZER {0, nullptr, -1, -1}
#define NVSHMEMX_INIT_ATTR_INITIALIZER {RAILYARD_NV_INITIALIZED, nullptr, {0, NVSHMEMX_UNIQUEID_ARGS_INITIALIZER, -1}}
#define NVSHMEM_TEAM_CONFIG_INITIALIZER {0, -1, 0}
// clang-format on

#define NVSHMEM_TEAM_CONFIG_MASK_NUM_CONTEXTS 1
#define NVSHMEM_TEAM_CONFIG_MASK_UNIQUEID 2
