#pragma once

#include <vector>

namespace railyard {

/// The logical CPUs that the calling thread may run on.
std::vector<int> allowed_cpus();

/// Names the calling thread and keeps it on those of `cpus` that exist here; on any CPU if none does.
void settle_thread(const char* name, const std::vector<int>& cpus);

}  // namespace railyard
