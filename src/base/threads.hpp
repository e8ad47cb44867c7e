#pragma once

#include <vector>

namespace railyard {

/// The logical CPUs that the calling thread may run on.
std::vector<int> allowed_cpus();

/// Names the calling thread and binds it to those of `cpus` that exist here. If none does, its binding stays as it was.
void name_and_bind_thread(const char* name, const std::vector<int>& cpus);

/// Names the calling thread, and leaves all signals to the program's.
void become_helper_thread(const char* name);

/// Records the CPUs that the plan gives the calling thread. The thread belongs to the program, so it is not bound.
void set_preferred_cpus(const std::vector<int>& cpus);

/// Migrates the calling thread to its preferred CPUs, and leaves its binding as it was. Linux tends to put threads that
/// talk over sockets on one core, where each spins while the other needs the core to answer.
void move_to_preferred_cpus();

}  // namespace railyard
