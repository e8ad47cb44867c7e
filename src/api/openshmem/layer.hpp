#pragma once

// OpenSHMEM's conventions, and what the rows of shmem_calls.h need beyond the core.

#define RAILYARD_SHMEM_NO_INLINE
#include <shmem.h>

#include <cstring>

#include "api/core/host_calls.hpp"

namespace railyard::openshmem {

/// The traits that railyard/detail/api/handles.hpp describes.
struct OpenShmem {
  using TeamHandle = shmem_team_t;
  using ContextHandle = shmem_ctx_t;

  static std::uintptr_t team_number(shmem_team_t team) { return reinterpret_cast<std::uintptr_t>(team); }
  static shmem_team_t team_handle(std::uintptr_t number) { return reinterpret_cast<shmem_team_t>(number); }

  static detail::ApiContext context_of(shmem_ctx_t context) { return {reinterpret_cast<std::uintptr_t>(context) - 1}; }
  static shmem_ctx_t context_handle(detail::ApiContext context) {
    return reinterpret_cast<shmem_ctx_t>(context.number + 1);
  }

  /// A global or static variable has a second address, in the heap. Any other address stays as it is.
  template <class T>
  static T* symmetric(T* pointer) {
    const auto address = reinterpret_cast<std::uintptr_t>(pointer);
    const bool is_global = address - railyard_shmem_map.image < railyard_shmem_map.image_size;
    return is_global ? reinterpret_cast<T*>(address + railyard_shmem_map.image_shift) : pointer;
  }

  static constexpr int kEq = SHMEM_CMP_EQ, kNe = SHMEM_CMP_NE, kGt = SHMEM_CMP_GT, kGe = SHMEM_CMP_GE;
  static constexpr int kLt = SHMEM_CMP_LT, kLe = SHMEM_CMP_LE;
  static constexpr int kSignalSet = SHMEM_SIGNAL_SET, kSignalAdd = SHMEM_SIGNAL_ADD;
  static constexpr int kFailure = -1;
  static constexpr const char* kPrefix = "SHMEM";
  static constexpr std::uintptr_t kContextNumbers = (1 << 16) + 1;
  static constexpr bool kHasKernels = false, kStagesCollectives = false, kOutsidersMaySync = false;
};

using Job = detail::ImplicitJob<OpenShmem>;
using detail::Collective;
using detail::combine;

// lifetime.cpp

void start();
void finish();
void finish_when_exiting();
void* allocate(std::size_t bytes, std::size_t alignment);
void* allocate_zeroed(std::size_t count, std::size_t bytes);
void* reallocate(void* pointer, std::size_t bytes);
bool is_symmetric(const void* pointer);

}  // namespace railyard::openshmem
