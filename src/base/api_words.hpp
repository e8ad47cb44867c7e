#pragma once

// Messages are written in the native API's words. These give them in those of the API that the program calls.

#include <string>

namespace railyard {

/// Names the API that has started the job by the prefix of its constants, as in "SHMEM", or as "Python". Null is
/// the native API.
void set_jobs_api(const char* prefix);

/// Turns "allocate()" into "shmem_malloc", and so on. Without a prefix, it takes the job's API.
std::string in_words_of_api(std::string message, const char* prefix = nullptr);

}  // namespace railyard
