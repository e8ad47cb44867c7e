// Binds a reference to each call that ROCm's DeepEP, PyTorch and Triton-distributed make. That shows only that the
// names are functions, on the right side and with no overloads in the way.

#include <rocshmem/rocshmem.hpp>
#include <rocshmem/rocshmem_RMA_X.hpp>
#include <string_view>

#define BIND(name)                                                       \
  [[maybe_unused]] const auto& bound_##name = rocshmem::rocshmem_##name; \
  static_assert(std::is_function_v<std::remove_reference_t<decltype(bound_##name)>>);
#define BIND_WITH_CTX(name) BIND(name) BIND(ctx_##name)
#define BIND_GROUPS(name) BIND(name) BIND(name##_wave) BIND(name##_wg)

// DeepEP binds outside any function, and nvcc's kernels cannot read such a reference.
#if !defined(__CUDACC__)
static inline const auto& fence = rocshmem::rocshmem_fence;
__global__ void fence_by_reference() { fence(); }
#endif

__global__ void set_default_context(void* context) { rocshmem::ROCSHMEM_CTX_DEFAULT.ctx_opaque = context; }

static_assert(std::string_view(rocshmem::VERSION) >= "3.3.0");

// clang-format off
void bind_on_host() {
#if defined(MPI_VERSION)
  [[maybe_unused]] void (&init)() = rocshmem::rocshmem_init;  // overloaded for a communicator, as in rocSHMEM
#else
  BIND(init)
#endif
  BIND(get_uniqueid) BIND(set_attr_uniqueid_args) BIND(init_attr) BIND(finalize) BIND(info_get_version)
  BIND(get_device_ctx) BIND(hipmodule_init) BIND(my_pe) BIND(n_pes) BIND(malloc) BIND(free) BIND(ptr) BIND(barrier_all)
  BIND(team_split_strided) BIND(team_destroy) BIND(team_my_pe) BIND(team_n_pes)
  BIND(barrier_all_on_stream) BIND(putmem_on_stream) BIND(getmem_on_stream) BIND(putmem_signal_on_stream)
  BIND(signal_wait_until_on_stream) BIND(broadcastmem_on_stream) BIND(alltoallmem_on_stream)
}

__global__ void bind_in_kernel(signed char* bytes, rocshmem::rocshmem_team_t team) {
  BIND(my_pe) BIND(n_pes) BIND(ptr) BIND(team_my_pe) BIND(team_n_pes) BIND(team_translate_pe)
  BIND(wg_ctx_create) BIND(wg_ctx_destroy) BIND_WITH_CTX(quiet) BIND_GROUPS(barrier_all) BIND(ctx_barrier) BIND(barrier_wg)
  BIND_WITH_CTX(schar_put_nbi) BIND_WITH_CTX(schar_put_nbi_wave) BIND(int_put_nbi) BIND_WITH_CTX(int_put_nbi_wave)
  BIND(int_p) BIND(int64_p) BIND_WITH_CTX(long_p)
  BIND_WITH_CTX(long_atomic_add) BIND_WITH_CTX(ulong_atomic_add) BIND(uint64_atomic_add)
  BIND_GROUPS(putmem) BIND_GROUPS(putmem_nbi) BIND_GROUPS(getmem) BIND_GROUPS(getmem_nbi)
  BIND_GROUPS(putmem_signal) BIND_GROUPS(putmem_signal_nbi) BIND(ulong_put_signal) BIND(ulong_wait_until)
  BIND_WITH_CTX(fence) BIND(signal_add) BIND(signal_wait_until) BIND(half_put_nbi_wave) BIND(ctx_bfloat16_sum_reduce_wg)
      // clang-format on

      const rocshmem::rocshmem_ctx_t context = rocshmem::rocshmem_ctx_array[blockIdx.x];
  if (context == rocshmem::ROCSHMEM_CTX_INVALID || team == rocshmem::ROCSHMEM_TEAM_INVALID) return;
  bound_ctx_schar_put_nbi_wave(context, bytes, bytes + 64, 64, 0);
  bound_fence();
  rocshmem::rocshmem_fence(1);
  rocshmem::rocshmem_ctx_fence(context, 1);
  bound_ctx_barrier(rocshmem::ROCSHMEM_CTX_DEFAULT, rocshmem::ROCSHMEM_TEAM_WORLD);
  auto* const numbers = reinterpret_cast<float*>(bytes);
  // A team query and then a reduction, on which nvcc 13.0 can loop for ever.
  rocshmem::rocshmem_ctx_float_max_reduce_wg(context, team, numbers, numbers, rocshmem::rocshmem_team_n_pes(team));
}

#if defined(RAILYARD_GPU_TARGET)
int locate_in_other_unit(void** constant) { return railyard_rocshmem_locate(constant); }
#endif
