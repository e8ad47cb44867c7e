// A program of two units with relocatable device code. On a GPU target it runs on a fake GPU runtime, where the
// host can read the kernels' constants.

#include <rocshmem/rocshmem.hpp>

using namespace rocshmem;

#if defined(RAILYARD_GPU_TARGET)
int locate_in_other_unit(void** constant);

namespace {

using railyard::detail::HandleData;
using railyard::detail::Module;

HandleData& constant_of(Module::Locate locate) {
  void* constant = nullptr;
  if (locate(&constant) != 0) std::abort();
  return *static_cast<HandleData*>(constant);
}

/// The fake runtime loads no code, so it gives no variable its first value.
void load_constants() {
  constant_of(railyard_rocshmem_locate) = constant_of(locate_in_other_unit) = railyard::detail::kNoJob;
}

bool knows_the_job(Module::Locate locate) {
  return constant_of(locate).pe == rocshmem_my_pe() && constant_of(locate).pe_count == rocshmem_n_pes();
}

/// To the fake runtime any module is this program.
bool refuses_a_module_of_another_release() {
  const auto module = reinterpret_cast<hipModule_t>(&constant_of(railyard_rocshmem_locate));
  if (rocshmem_hipmodule_init(module) != ROCSHMEM_SUCCESS) return false;
  load_constants();
  constant_of(railyard_rocshmem_locate).abi.version = constant_of(locate_in_other_unit).abi.version = 77;
  return rocshmem_hipmodule_init(module) == ROCSHMEM_ERROR && !knows_the_job(railyard_rocshmem_locate) &&
         !knows_the_job(locate_in_other_unit);
}

int locate_late(void** constant) {
  static HandleData late = railyard::detail::kNoJob;
  *constant = &late;
  return 0;
}

bool kernels_know_the_job() {
  const Module loaded_after_init(locate_late);
  rocshmem_barrier_all();
  return knows_the_job(railyard_rocshmem_locate) && knows_the_job(locate_in_other_unit) && knows_the_job(locate_late) &&
         rocshmem_hipmodule_init(nullptr) == ROCSHMEM_ERROR && refuses_a_module_of_another_release();
}

}  // namespace
#else
namespace {

void load_constants() {}

__global__ void say_who(int* pe) { *pe = rocshmem_my_pe(); }

bool kernels_know_the_job() {
  int pe = -1;
  hipLaunchKernelGGL(say_who, 1, 1, 0, nullptr, &pe);
  return hipDeviceSynchronize() == hipSuccess && pe == rocshmem_my_pe() &&
         rocshmem_hipmodule_init(nullptr) == ROCSHMEM_SUCCESS;
}

}  // namespace
#endif

int main() {
  load_constants();
  rocshmem_init();
  const bool passes = kernels_know_the_job();
  rocshmem_finalize();
  return passes ? 0 : 1;
}
