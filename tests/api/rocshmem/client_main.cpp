// A program of two units with relocatable device code. On a GPU target it runs on a fake GPU runtime, where the
// host can read the kernels' constants.

#include <rocshmem/rocshmem.hpp>

using namespace rocshmem;

#if defined(RAILYARD_GPU_TARGET)
int locate_in_other_unit(void** constant);

namespace {

using railyard::detail::HandleData;
using railyard::roc::host::Module;

bool knows_the_job(Module::Locate locate) {
  void* constant = nullptr;
  return locate(&constant) == 0 && static_cast<HandleData*>(constant)->pe == rocshmem_my_pe() &&
         static_cast<HandleData*>(constant)->pe_count == rocshmem_n_pes();
}

int locate_late(void** constant) {
  static HandleData late = railyard::roc::kNoJob;
  *constant = &late;
  return 0;
}

bool kernels_know_the_job() {
  const Module loaded_after_init(locate_late);
  rocshmem_barrier_all();
  return knows_the_job(railyard_rocshmem_locate) && knows_the_job(locate_in_other_unit) && knows_the_job(locate_late) &&
         rocshmem_hipmodule_init(nullptr) == ROCSHMEM_ERROR;
}

}  // namespace
#else
namespace {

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
  rocshmem_init();
  const bool passes = kernels_know_the_job();
  rocshmem_finalize();
  return passes ? 0 : 1;
}
