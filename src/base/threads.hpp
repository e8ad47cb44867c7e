#pragma once

#include <vector>

namespace railyard {

/// The logical CPUs that the calling thread may run on.
std::vector<int> allowed_cpus();

/// Names the calling thread and keeps it on those of `cpus` that exist here; on any CPU if none does.
void name_and_bind_thread(const char* name, const std::vector<int>& cpus);

/// Names the CPUs that are planned for the calling thread, which is the program's and so is not bound to them.
void set_preferred_cpus(const std::vector<int>& cpus);

/// Moves the calling thread there, and leaves its binding as it was. The kernel tends to gather threads that talk over
/// sockets on one core, where each spins while the other could answer.
void move_to_preferred_cpus();

}  // namespace railyard
