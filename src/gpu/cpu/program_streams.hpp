#pragma once

// Streams that belong to the program and not to a job, as HIP's do. Each is only a handle, whose value is never reused.
// An executor gives it a queue on first use.

#include <optional>
#include <railyard/types.hpp>

namespace railyard::cpu {

struct ProgramStream {
  bool joins_default;  ///< A blocking stream: its work and the default stream's run in launch order.
};

NativeStream create_program_stream(ProgramStream kind);
std::optional<ProgramStream> find_program_stream(NativeStream stream);

/// False if there is no such stream to destroy.
bool destroy_program_stream(NativeStream stream);

}  // namespace railyard::cpu
