#include "gpu/cpu/program_streams.hpp"

#include <map>
#include <mutex>

namespace railyard::cpu {
namespace {

constexpr std::uintptr_t kPerThreadStream = 2;  // hipStreamPerThread

struct StreamNames {
  std::mutex mutex;
  std::map<std::uintptr_t, ProgramStream> live;
  std::uintptr_t last = 1;  ///< Odd, unlike the addresses that name a job's streams.
};

/// Never destroyed: a program's static objects may own streams.
StreamNames& stream_names() {
  static auto* const names = new StreamNames;
  return *names;
}

}  // namespace

NativeStream create_program_stream(ProgramStream kind) {
  StreamNames& names = stream_names();
  const std::scoped_lock lock(names.mutex);
  names.live.emplace(names.last += 2, kind);
  return reinterpret_cast<NativeStream>(names.last);
}

std::optional<ProgramStream> find_program_stream(NativeStream stream) {
  const auto name = reinterpret_cast<std::uintptr_t>(stream);
  if (name == kPerThreadStream) return ProgramStream{.joins_default = true};
  StreamNames& names = stream_names();
  const std::scoped_lock lock(names.mutex);
  const auto found = names.live.find(name);
  return found != names.live.end() ? std::optional(found->second) : std::nullopt;
}

bool destroy_program_stream(NativeStream stream) {
  StreamNames& names = stream_names();
  const std::scoped_lock lock(names.mutex);
  return names.live.erase(reinterpret_cast<std::uintptr_t>(stream)) != 0;
}

}  // namespace railyard::cpu
