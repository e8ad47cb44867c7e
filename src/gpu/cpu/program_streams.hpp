#pragma once

// Streams that belong to the program and not to a job, as HIP's do. Each is only a name, which is never used twice;
// the executor that first meets it gives it a queue.

#include <optional>
#include <railyard/types.hpp>

namespace railyard::cpu {

struct ProgramStream {
  bool joins_default;  ///< Its work and that of the default stream run in the order of their launches.
};

NativeStream create_program_stream(ProgramStream kind);
std::optional<ProgramStream> find_program_stream(NativeStream stream);

/// False if there is no such stream to destroy.
bool destroy_program_stream(NativeStream stream);

}  // namespace railyard::cpu
