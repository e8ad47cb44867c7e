#include "base/threads.hpp"

#include <pthread.h>
#include <sched.h>

#include <array>

#include "base/error.hpp"

namespace railyard {
namespace {

// One cpu_set_t holds 1024 CPUs; Linux is built for up to 8192.
using CpuMask = std::array<cpu_set_t, 8>;
constexpr int kMaskBits = sizeof(CpuMask) * 8;

}  // namespace

std::vector<int> allowed_cpus() {
  CpuMask mask{};
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) {
    fail(ErrorKind::system, "cannot read this process's CPU binding: {}", errno_text(errno));
  }
  std::vector<int> cpus;
  for (int cpu = 0; cpu < kMaskBits; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(cpu);
  }
  return cpus;
}

void settle_thread(const char* name, const std::vector<int>& cpus) {
  pthread_setname_np(pthread_self(), name);
  CpuMask mask{};
  for (const int cpu : cpus) CPU_SET_S(cpu, sizeof mask, mask.data());
  // The kernel refuses a mask with no usable CPU and leaves the binding as it was.
  sched_setaffinity(0, sizeof mask, mask.data());
}

}  // namespace railyard
