#pragma once

// The registry behind railyard/detail/api/module.hpp.

#include <atomic>

namespace railyard::detail {

/// Set while the constant of some translation unit has yet to be filled in, which tell_modules() does.
extern std::atomic<bool> modules_wait;
void tell_modules();

/// The same for a module that the program has loaded itself.
void tell_loaded_module(void* module);

/// Call it when the handle has changed.
void refresh_modules();

/// Call it when a job starts or ends.
void reset_modules(bool job_runs);

}  // namespace railyard::detail
