#pragma once

// NVSHMEM's calls for the job, its memory and its modules.

#include <railyard/faces/nv/rows.hpp>

namespace railyard::nvshmem {

#if defined(RAILYARD_GPU_TARGET) || defined(__HIPCC__) || defined(__CUDACC__)
inline int current_device() {
  int device = -1;
  return hipGetDevice(&device) == hipSuccess ? device : -1;
}
#else
inline constexpr int (*current_device)() = nullptr;
#endif

inline int init(const Nvshmem::Host& core, unsigned flags, const nvshmemx_init_attr_t* attributes) {
  const bool names_device =
      attributes != nullptr && attributes->version == RAILYARD_NV_INITIALIZED && attributes->args.cuda_device_id >= 0;
  if (names_device && hipSetDevice(attributes->args.cuda_device_id) != hipSuccess) {
    return core.refuse("args.cuda_device_id names no device", NVSHMEMX_ERROR_GPU_NOT_SELECTED);
  }
  return core.init(flags, attributes, current_device);
}

}  // namespace railyard::nvshmem

// clang-format off
/// A row for one of the functions of job_calls.hpp.
#define RAILYARD_NV_SHARED(F, R, name, parameters, function, ...) \
  F(R, , name, parameters, (), ::railyard::detail::job_calls::function(core.call() __VA_OPT__(, ) __VA_ARGS__))
#define RAILYARD_NV_ALLOCATOR(name, parameters, function, ...) \
  RAILYARD_NV_HOST(void*, , name, parameters, (), \
                   (core.check_device(), ::railyard::detail::job_calls::function(core.call(), __VA_ARGS__)))

// One host thread of every PE calls init and finalize, which nest. Any one thread may call global_exit.

RAILYARD_NV_HOST(void, , _init, (), (), ::railyard::nvshmem::init(core, 0, nullptr))
RAILYARD_NVX_HOST(int, , _init_attr, (unsigned flags, nvshmemx_init_attr_t* attr), (),
                  ::railyard::nvshmem::init(core, flags, attr))
RAILYARD_NVX_HOST(int, , _hostlib_init_attr, (unsigned flags, nvshmemx_init_attr_t* attr), (),
                  ::railyard::nvshmem::init(core, flags, attr))
RAILYARD_NVX_HOST(int, , _init_status, (), (), core.init_status())
RAILYARD_NVX_HOST(int, , _get_uniqueid, (nvshmemx_uniqueid_t* uniqueid), (), core.make_id(uniqueid))
RAILYARD_NV_HOST(void, , _finalize, (), (), core.finalize())
RAILYARD_NVX_HOST(void, , _hostlib_finalize, (), (), core.finalize())
RAILYARD_NV_BOTH(void, , _global_exit, (int status), (), core.exit_all(status))
RAILYARD_NV_BOTH(int, , _my_pe, (), (), core.my_pe())
RAILYARD_NV_BOTH(int, , _n_pes, (), (), core.n_pes())
RAILYARD_NV_SHARED(RAILYARD_NVX_HOST, int, _cumodule_init, (CUmodule module), init_module, module)

// One host thread of every PE allocates, frees or makes a _symmetric call, and each of those includes a barrier.

RAILYARD_NV_ALLOCATOR(_malloc, (size_t size), allocate, size, 1)
RAILYARD_NV_ALLOCATOR(_align, (size_t alignment, size_t size), allocate, size, alignment)
RAILYARD_NV_ALLOCATOR(_calloc, (size_t count, size_t size), allocate_zeroed, count, size)
RAILYARD_NV_SHARED(RAILYARD_NV_HOST, void, _free, (void* ptr), deallocate, ptr)
RAILYARD_NV_BOTH(void*, , _ptr, (const void* ptr, int pe), (), core.ptr_if_symmetric(ptr, pe))
RAILYARD_NVX_BOTH(void*, , _mc_ptr, (nvshmem_team_t team, const void* ptr), (), core.multicast_ptr(team, ptr))
RAILYARD_NV_SHARED(RAILYARD_NVX_HOST, int, _buffer_register, (void* addr, size_t length), register_buffer, addr, length)
RAILYARD_NV_SHARED(RAILYARD_NVX_HOST, int, _buffer_unregister, (void* addr), unregister_buffer, addr)
RAILYARD_NV_SHARED(RAILYARD_NVX_HOST, void, _buffer_unregister_all, (), unregister_buffers)
RAILYARD_NV_SHARED(RAILYARD_NVX_HOST, void*, _buffer_register_symmetric, (void* addr, size_t size, int /*flags*/),
                   register_symmetric, addr, size)
RAILYARD_NV_SHARED(RAILYARD_NVX_HOST, int, _buffer_unregister_symmetric, (void* addr, size_t /*size*/),
                   unregister_symmetric, addr)
// clang-format on

inline void nvshmem_query_thread(int* provided) {
  if (provided != nullptr) *provided = railyard::nvshmem::thread_level();
}

inline int nvshmem_init_thread(int requested, int* provided) {
  nvshmem_init();
  railyard::nvshmem::thread_level(requested);
  nvshmem_query_thread(provided);
  return NVSHMEMX_SUCCESS;
}

/// The id must stay where it is until init.
inline int nvshmemx_set_attr_uniqueid_args(int myrank, int nranks, const nvshmemx_uniqueid_t* uniqueid,
                                           nvshmemx_init_attr_t* attr) {
  if (uniqueid == nullptr || attr == nullptr) return NVSHMEMX_ERROR_INVALID_VALUE;
  attr->args.uid_args = {0, const_cast<nvshmemx_uniqueid_t*>(uniqueid), myrank, nranks};
  return NVSHMEMX_SUCCESS;
}

inline int nvshmemx_set_attr_mpi_comm_args(void* mpi_comm, nvshmemx_init_attr_t* attr) {
  if (attr == nullptr) return NVSHMEMX_ERROR_INVALID_VALUE;
  attr->mpi_comm = mpi_comm;
  return NVSHMEMX_SUCCESS;
}

/// The library keeps nothing for a module.
inline int nvshmemx_cumodule_finalize(CUmodule /*module*/) { return NVSHMEMX_SUCCESS; }

#if defined(CUDA_VERSION) && CUDA_VERSION >= 12000
inline int nvshmemx_culibrary_init(CUlibrary library) {
  CUmodule module = nullptr;
  return cuLibraryGetModule(&module, library) == CUDA_SUCCESS ? nvshmemx_cumodule_init(module)
                                                              : static_cast<int>(NVSHMEMX_ERROR_INVALID_VALUE);
}

inline int nvshmemx_culibrary_finalize(CUlibrary /*library*/) { return NVSHMEMX_SUCCESS; }
#endif

RAILYARD_ANYWHERE void nvshmem_info_get_version(int* major, int* minor) {
  *major = NVSHMEM_MAJOR_VERSION;
  *minor = NVSHMEM_MINOR_VERSION;
}

RAILYARD_ANYWHERE void nvshmemx_vendor_get_version_info(int* major, int* minor, int* patch) {
  *major = NVSHMEM_VENDOR_MAJOR_VERSION;
  *minor = NVSHMEM_VENDOR_MINOR_VERSION;
  *patch = NVSHMEM_VENDOR_PATCH_VERSION;
}

RAILYARD_ANYWHERE void nvshmem_info_get_name(char* name) {
  __builtin_memcpy(name, NVSHMEM_VENDOR_STRING, sizeof NVSHMEM_VENDOR_STRING);
}
