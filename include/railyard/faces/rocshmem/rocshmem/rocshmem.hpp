#pragma once

// rocSHMEM, as an API layer over Railyard. docs/rocshmem.md says what differs.

// Older programs rely on this header to include <mpi.h>, which it does if that is on the include path.
#if __has_include(<mpi.h>)
#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX 1  // the C++ bindings would have to be linked, used or not
#endif
#ifndef MPICH_SKIP_MPICXX
#define MPICH_SKIP_MPICXX 1
#endif
#include <mpi.h>
#endif

#include "rocshmem_AMO.hpp"
#include "rocshmem_COLL.hpp"
#include "rocshmem_P2P_SYNC.hpp"
#include "rocshmem_RMA_X.hpp"
#include "rocshmem_SIG_OP.hpp"

namespace rocshmem {

// clang-format off

// The job. One host thread of every PE calls init and finalize, which nest; finalize waits for the PE's kernels and
// operations. Any one PE may call global_exit. Outside a job, my_pe and n_pes give the launcher's values.

RAILYARD_ROC_OWN(void, _init, (), init, nullptr)
RAILYARD_ROC_OWN(int, _init_attr, (unsigned flags, rocshmem_init_attr_t* attr), init_with, flags, attr)
RAILYARD_ROC_OWN(int, _get_uniqueid, (rocshmem_uniqueid_t* uid), make_id, uid)
RAILYARD_ROC_OWN(int, _hipmodule_init, (hipModule_t module, hipStream_t /*stream*/ = nullptr), init_module, module)
RAILYARD_ROC_OWN(void, _finalize, (), finalize)
RAILYARD_ROC_OWN(void, _global_exit, (int status), exit_all, status)
RAILYARD_ROC_OWN(void, _dump_stats, (), report_no_statistics)
RAILYARD_ROC_BOTH(int, , _my_pe, (), (), core.my_pe())
RAILYARD_ROC_BOTH(int, , _n_pes, (), (), core.n_pes())

// Memory. One host thread of every PE allocates, frees or makes a _symmetric call, and each of those includes a
// barrier. The others are local.

RAILYARD_ROC_OWN(void*, _malloc, (size_t size), allocate, size, 1)
RAILYARD_ROC_OWN(void*, _align, (size_t alignment, size_t size), allocate, size, alignment)
RAILYARD_ROC_OWN(void*, _calloc, (size_t count, size_t size), allocate_zeroed, count, size)
RAILYARD_ROC_OWN(void, _free, (void* ptr), deallocate, ptr)
RAILYARD_ROC_BOTH(void*, , _ptr, (const void* dest, int pe), (), core.ptr(dest, pe))
RAILYARD_ROC_OWN(int, _buffer_register, (void* addr, size_t length), register_buffer, addr, length)
RAILYARD_ROC_OWN(int, _buffer_unregister, (void* addr), unregister_buffer, addr)
RAILYARD_ROC_OWN(void, _buffer_unregister_all, (), unregister_buffers)
RAILYARD_ROC_OWN(void*, _buffer_register_symmetric, (void* addr, size_t length), register_symmetric, addr, length)
RAILYARD_ROC_OWN(int, _buffer_unregister_symmetric, (void* addr), unregister_symmetric, addr)

// Contexts are local to a PE. One host thread, or all threads of a work-group, create and destroy one; destroying starts
// with a quiet.

RAILYARD_ROC_HOST(int, , _ctx_create, (int64_t /*options*/, rocshmem_ctx_t* ctx), (),
                  core.create_context(::railyard::roc::world_handle(), ctx))
RAILYARD_ROC_HOST(void, , _ctx_destroy, (rocshmem_ctx_t ctx), (), core.destroy_context(ctx))
RAILYARD_ROC_BLOCK(int, , _wg_ctx_create, (int64_t /*options*/, rocshmem_ctx_t* ctx), (),
                   core.create_context(::railyard::roc::world_handle(), ctx))
RAILYARD_ROC_BLOCK(int, , _wg_team_create_ctx, (rocshmem_team_t team, long /*options*/, rocshmem_ctx_t* ctx), (),
                   core.create_context(team, ctx))
RAILYARD_ROC_BLOCK(void, , _wg_ctx_destroy, (rocshmem_ctx_t* ctx), (), core.destroy_context(ctx))
RAILYARD_ROC_BOTH(int, , _ctx_my_pe, (rocshmem_ctx_t ctx), (), core.team_of(core.on(ctx).context_team()).my_pe())
RAILYARD_ROC_BOTH(int, , _ctx_n_pes, (rocshmem_ctx_t ctx), (), core.team_of(core.on(ctx).context_team()).n_pes())

// Teams. One host thread of every member of the parent calls a split. Each member destroys a team for itself, after its
// last collective on it. Any thread may query a team.

RAILYARD_ROC_BOTH(int, , _team_my_pe, (rocshmem_team_t team), (), core.team_of(team).my_pe())
RAILYARD_ROC_BOTH(int, , _team_n_pes, (rocshmem_team_t team), (), core.team_of(team).n_pes())
RAILYARD_ROC_BOTH(int, , _team_translate_pe, (rocshmem_team_t src_team, int src_pe, rocshmem_team_t dest_team), (),
                  core.team_of(src_team).translate(src_pe, core.team_of(dest_team)))
RAILYARD_ROC_HOST(int, , _team_split_strided,
                  (rocshmem_team_t parent_team, int start, int stride, int size,
                   const rocshmem_team_config_t* /*config*/, long /*config_mask*/, rocshmem_team_t* new_team), (),
                  core.split(parent_team, start, stride, size, new_team))
RAILYARD_ROC_HOST(int, , _team_split_2d,
                  (rocshmem_team_t parent_team, int xrange,
                   const rocshmem_team_config_t* /*xaxis_config*/, long /*xaxis_mask*/, rocshmem_team_t* xaxis_team,
                   const rocshmem_team_config_t* /*yaxis_config*/, long /*yaxis_mask*/, rocshmem_team_t* yaxis_team), (),
                  core.split_2d(parent_team, xrange, xaxis_team, yaxis_team))
RAILYARD_ROC_HOST(void, , _team_destroy, (rocshmem_team_t team), (),
                  team == ROCSHMEM_TEAM_WORLD || team == ROCSHMEM_TEAM_SHARED ? void() : core.destroy_team(team))

// Ordering, by any one thread. After a fence, each PE gets the caller's earlier puts and atomics before its later ones;
// a quiet completes all that the caller has started. Either covers every PE and context, whichever it names.
// threadfence_system orders only what goes to mapped heaps.

RAILYARD_ROC_BOTH_CTX(void, , _fence, (), (), core.fence())
RAILYARD_ROC_BOTH_CTX(void, , _quiet, (), (), core.quiet())
RAILYARD_ROC_BOTH_CTX(void, , _pe_quiet, (const int* /*target_pes*/, size_t /*npes*/), (), core.quiet())
RAILYARD_ROC_THREAD_CTX(void, , _threadfence_system, (), (), ::railyard::target::complete())

// A fence may also name a PE. As an overload that form would keep programs from binding `const auto&` to the name, so a
// call with the further argument goes to a function of another name. FencedPe lets it be found after a using-declaration.

struct FencedPe {
  int pe;
};
RAILYARD_ROC_BOTH_CTX(void, , _fence_for, (FencedPe /*pe*/), (), core.fence())
#define rocshmem_fence(...) rocshmem_fence##__VA_OPT__(_for)(__VA_OPT__(::rocshmem::FencedPe{static_cast<int>(__VA_ARGS__)}))
#define rocshmem_ctx_fence(ctx, ...) \
  rocshmem_ctx_fence##__VA_OPT__(_for)(ctx __VA_OPT__(, ::rocshmem::FencedPe{static_cast<int>(__VA_ARGS__)}))

// clang-format on

RAILYARD_ANYWHERE void rocshmem_query_thread(int* provided) {
  if (provided != nullptr) *provided = ROCSHMEM_THREAD_MULTIPLE;
}

inline int rocshmem_init_thread(int /*requested*/, int* provided) {
  rocshmem_init();
  rocshmem_query_thread(provided);
  return ROCSHMEM_SUCCESS;
}

#if defined(MPI_VERSION)
RAILYARD_ROC_OWN(void, _init, (MPI_Comm comm), init, comm == MPI_COMM_NULL || comm == MPI_COMM_WORLD ? nullptr : &comm)

inline int rocshmem_init_thread(int /*requested*/, int* provided, MPI_Comm comm) {
  rocshmem_init(comm);
  rocshmem_query_thread(provided);
  return ROCSHMEM_SUCCESS;
}
#endif

inline int rocshmem_set_attr_uniqueid_args(int rank, int nranks, rocshmem_uniqueid_t* uid, rocshmem_init_attr_t* attr) {
  if (uid == nullptr || attr == nullptr) return ROCSHMEM_ERROR;
  *attr = {rank, nranks, *uid, nullptr};
  return ROCSHMEM_SUCCESS;
}

/// The default context's `ctx_opaque`.
inline void* rocshmem_get_device_ctx() { return reinterpret_cast<void*>(railyard::roc::kContextBase); }

inline void rocshmem_info_get_version(int* major, int* minor) {
  *major = ROCSHMEM_MAJOR_VERSION;
  *minor = ROCSHMEM_MINOR_VERSION;
}

inline void rocshmem_vendor_get_version_info(int* major, int* minor, int* patch) {
  *major = ROCSHMEM_VENDOR_MAJOR_VERSION;
  *minor = ROCSHMEM_VENDOR_MINOR_VERSION;
  *patch = ROCSHMEM_VENDOR_PATCH_VERSION;
}

inline void rocshmem_info_get_name(char* name) {
  std::memcpy(name, ROCSHMEM_VENDOR_STRING, sizeof ROCSHMEM_VENDOR_STRING);
}

// There are no statistics, and a work-group has no state.
inline void rocshmem_reset_stats() {}
RAILYARD_ANYWHERE void rocshmem_wg_init() {}
RAILYARD_ANYWHERE void rocshmem_wg_finalize() {}
RAILYARD_ANYWHERE void rocshmem_wg_init_thread(int /*requested*/, int* provided) { rocshmem_query_thread(provided); }

}  // namespace rocshmem

#include <railyard/faces/roc/on_stream.hpp>
