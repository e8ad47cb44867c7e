#include "base/threads.hpp"

#include <pthread.h>
#include <sched.h>

#include <array>
#include <csignal>

#include "base/error.hpp"

namespace railyard {
namespace {

// One cpu_set_t holds 1024 CPUs; Linux is built for up to 8192.
using CpuMask = std::array<cpu_set_t, 8>;
constexpr int kMaskBits = sizeof(CpuMask) * 8;

// These have no destructor, since an exit handler may use a Backoff after the thread's objects are destroyed.
thread_local CpuMask preferred{};
thread_local bool has_preferred = false;

CpuMask mask_of(const std::vector<int>& cpus) {
  CpuMask mask{};
  for (const int cpu : cpus) CPU_SET_S(cpu, sizeof mask, mask.data());
  return mask;
}

/// The kernel refuses a mask with no usable CPU and leaves the binding as it was.
void bind_to(const CpuMask& mask) { sched_setaffinity(0, sizeof mask, mask.data()); }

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

void name_and_bind_thread(const char* name, const std::vector<int>& cpus) {
  pthread_setname_np(pthread_self(), name);
  bind_to(mask_of(cpus));
}

void become_helper_thread(const char* name) {
  sigset_t signals;
  sigfillset(&signals);
  pthread_sigmask(SIG_SETMASK, &signals, nullptr);
  pthread_setname_np(pthread_self(), name);
}

void set_preferred_cpus(const std::vector<int>& cpus) {
  preferred = mask_of(cpus);
  has_preferred = !cpus.empty();
}

void move_to_preferred_cpus() {
  if (!has_preferred || CPU_ISSET_S(sched_getcpu(), sizeof preferred, preferred.data())) return;
  const CpuMask allowed = mask_of(allowed_cpus());
  CPU_AND_S(sizeof preferred, preferred.data(), preferred.data(), allowed.data());
  has_preferred = CPU_COUNT_S(sizeof preferred, preferred.data()) != 0;
  bind_to(preferred);
  bind_to(allowed);
}

}  // namespace railyard
