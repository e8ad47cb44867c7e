#pragma once

// rocSHMEM's types and constants.

#include <array>
#include <railyard/detail/api/handles.hpp>

#include "rocshmem_config.h"

// Under nvcc a kernel can read only __device__ variables, and the host only the others, so each pass declares its own.
#if defined(__CUDA_ARCH__) && !defined(__clang__)
#define RAILYARD_ROC_CONSTANT [[maybe_unused]] static __device__ const
#else
#define RAILYARD_ROC_CONSTANT [[maybe_unused]] static const
#endif

// Clang asks the same of a variable that can change.
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define RAILYARD_ROC_VARIABLE [[maybe_unused]] static __attribute__((device))
#else
#define RAILYARD_ROC_VARIABLE [[maybe_unused]] static
#endif

namespace railyard::roc {

/// A context's `ctx_opaque` is its number plus this, so that a stray value is unlikely to be one. Its `team_opaque` is
/// a team's handle, or null for the world.
inline constexpr std::uintptr_t kContextBase = 0x5ca1ab1e0000;

}  // namespace railyard::roc

namespace rocshmem {

inline constexpr char VERSION[] = ROCSHMEM_VERSION;

enum ROCSHMEM_STATUS { ROCSHMEM_SUCCESS, ROCSHMEM_ERROR };
enum ROCSHMEM_SIGNAL_OPS { ROCSHMEM_SIGNAL_SET, ROCSHMEM_SIGNAL_ADD };
enum rocshmem_team_configs { ROCSHMEM_TEAM_DEFAULT_CONFIGS, ROCSHMEM_TEAM_NUM_CONTEXTS };

enum ROCSHMEM_OP {
  ROCSHMEM_SUM,
  ROCSHMEM_MAX,
  ROCSHMEM_MIN,
  ROCSHMEM_PROD,
  ROCSHMEM_AND,
  ROCSHMEM_OR,
  ROCSHMEM_XOR,
  ROCSHMEM_REPLACE
};

enum rocshmem_cmps {
  ROCSHMEM_CMP_EQ = static_cast<int>(railyard::Compare::eq),
  ROCSHMEM_CMP_NE = static_cast<int>(railyard::Compare::ne),
  ROCSHMEM_CMP_GT = static_cast<int>(railyard::Compare::gt),
  ROCSHMEM_CMP_GE = static_cast<int>(railyard::Compare::ge),
  ROCSHMEM_CMP_LT = static_cast<int>(railyard::Compare::lt),
  ROCSHMEM_CMP_LE = static_cast<int>(railyard::Compare::le)
};

enum rocshmem_thread_ops {
  ROCSHMEM_THREAD_SINGLE,
  ROCSHMEM_THREAD_FUNNELED,
  ROCSHMEM_THREAD_WG_FUNNELED,
  ROCSHMEM_THREAD_SERIALIZED,
  ROCSHMEM_THREAD_MULTIPLE
};

// Programs size their work arrays by these. The arrays are never touched.
inline constexpr std::size_t ROCSHMEM_REDUCE_MIN_WRKDATA_SIZE = 1024;
inline constexpr std::size_t ROCSHMEM_ATA_MAX_WRKDATA_SIZE = 4 << 20;
inline constexpr std::size_t ROCSHMEM_BARRIER_SYNC_SIZE = 256;
inline constexpr std::size_t ROCSHMEM_REDUCE_SYNC_SIZE = 256;
inline constexpr std::size_t ROCSHMEM_BCAST_SYNC_SIZE = 256;
inline constexpr std::size_t ROCSHMEM_ALLTOALL_SYNC_SIZE = 257;
inline constexpr std::size_t ROCSHMEM_FCOLLECT_SYNC_SIZE = 257;
inline constexpr std::size_t ROCSHMEM_SYNC_VALUE = 0;

// A context's options, which are hints.
inline constexpr int ROCSHMEM_CTX_ZERO = 0;
inline constexpr int ROCSHMEM_CTX_NOSTORE = 1;
inline constexpr int ROCSHMEM_CTX_SERIALIZED = 2;
inline constexpr int ROCSHMEM_CTX_WG_PRIVATE = 4;
inline constexpr int ROCSHMEM_CTX_SHARED = 8;

inline constexpr unsigned ROCSHMEM_INIT_WITH_MPI_COMM = 0;
inline constexpr unsigned ROCSHMEM_INIT_WITH_UNIQUEID = 1;

using rocshmem_uniqueid_t = std::array<std::uint8_t, ROCSHMEM_UNIQUE_ID_BYTES>;

struct rocshmem_init_attr_t {
  std::int32_t rank;
  std::int32_t nranks;
  rocshmem_uniqueid_t uid;
  void* mpi_comm;  ///< Points at an MPI_Comm.
};

struct rocshmem_team_config_t {
  int num_contexts;
};

using rocshmem_team_t = std::uint64_t*;

struct rocshmem_ctx {
  void* ctx_opaque;
  void* team_opaque;

  RAILYARD_ANYWHERE bool operator==(const rocshmem_ctx& other) const {
    return ctx_opaque == other.ctx_opaque && team_opaque == other.team_opaque;
  }
};
using rocshmem_ctx_t = rocshmem_ctx;

RAILYARD_ROC_CONSTANT rocshmem_team_t ROCSHMEM_TEAM_INVALID = nullptr;
RAILYARD_ROC_CONSTANT rocshmem_team_t ROCSHMEM_TEAM_WORLD =
    reinterpret_cast<rocshmem_team_t>(railyard::detail::kWorldTeam);
RAILYARD_ROC_CONSTANT rocshmem_team_t ROCSHMEM_TEAM_SHARED =
    reinterpret_cast<rocshmem_team_t>(railyard::detail::kSharedTeam);

RAILYARD_ROC_CONSTANT rocshmem_ctx_t ROCSHMEM_CTX_INVALID = {nullptr, nullptr};

/// Programs assign what rocshmem_get_device_ctx gives, which is the value that it starts with.
RAILYARD_ROC_VARIABLE rocshmem_ctx_t ROCSHMEM_CTX_DEFAULT = {reinterpret_cast<void*>(railyard::roc::kContextBase),
                                                             nullptr};

}  // namespace rocshmem

namespace railyard::roc {

/// Stands in for rocSHMEM's array of contexts: every index gives a kernel's context on the world.
struct ContextArray {
  RAILYARD_ANYWHERE rocshmem::rocshmem_ctx_t operator[](std::size_t /*index*/) const {
    return {reinterpret_cast<void*>(kContextBase + detail::kKernelContext), nullptr};
  }
};

}  // namespace railyard::roc

namespace rocshmem {
RAILYARD_ROC_CONSTANT railyard::roc::ContextArray rocshmem_ctx_array = {};
}
