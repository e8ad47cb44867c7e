// The constants through which kernels find the job.

#include <map>
#include <mutex>

#include <railyard/detail/api/module.hpp>

#include "api/core/modules.hpp"
#include "api/current_job.hpp"

namespace railyard::detail {

HandleData cpu_job = kNoJob;

namespace {

struct Modules {
  struct Entry {
    Module::Locate locate;
    bool is_told = false;
  };

  std::mutex mutex;
  std::map<const Module*, Entry> entries;
  bool job_runs = false;
};

/// Never destroyed, since it must outlive the program's static objects.
Modules& modules() {
  static auto* const all = new Modules;
  return *all;
}

/// A module's constant starts out with the version of the layouts that its kernels were compiled for.
void fill_in(Runtime& job, void* constant) {
  railyard_abi abi{};
  job.accelerator().copy(&abi, &static_cast<HandleData*>(constant)->abi, sizeof abi);
  if (abi.magic != RAILYARD_ABI_MAGIC || abi.version != RAILYARD_ABI_VERSION) {
    fail(ErrorKind::usage,
         "its kernels were compiled with the headers of another release of Railyard (layout {}, but this library has "
         "layout {}); compile them again, and clear any cache of compiled kernels",
         abi.magic == RAILYARD_ABI_MAGIC ? abi.version : 0, RAILYARD_ABI_VERSION);
  }
  job.accelerator().copy(constant, &job.handle_for_kernels(), sizeof(HandleData));
}

}  // namespace

std::atomic<bool> modules_wait = false;

// It cannot be told here: the GPU runtime learns of a unit's variables only after the unit's constructors have run.
Module::Module(Locate locate) {
  const std::scoped_lock lock(modules().mutex);
  modules().entries[this] = {locate};
  modules_wait = modules().job_runs;
}

Module::~Module() {
  const std::scoped_lock lock(modules().mutex);
  modules().entries.erase(this);
}

void reset_modules(bool job_runs) {
  const std::scoped_lock lock(modules().mutex);
  for (auto& [module, entry] : modules().entries) entry.is_told = false;
  modules_wait = modules().job_runs = job_runs;
  cpu_job = job_runs ? handle_data() : kNoJob;
}

void tell_modules() {
  api::with_job("telling the kernels of the job", [](Runtime& job) {
    const std::scoped_lock lock(modules().mutex);
    for (auto& [module, entry] : modules().entries) {
      if (entry.is_told) continue;
      fill_in(job, job.accelerator().find_constant(entry.locate));
      entry.is_told = true;
    }
    modules_wait = false;
  });
}

void refresh_modules() {
  if (cpu_job.state == nullptr) return;
  reset_modules(true);
  tell_modules();
}

void tell_loaded_module(void* module) {
  api::with_job("module", [&](Runtime& job) {
    // Clang mangles the name of a static variable, and nvcc does not.
    void* const constant =
        job.accelerator().find_in_module(module, {"_ZL21railyard_rocshmem_job", "railyard_rocshmem_job"});
    if (constant != nullptr) fill_in(job, constant);
  });
}

}  // namespace railyard::detail
