#include "transport/protocol/completions.hpp"

#include "base/bytes.hpp"

namespace railyard {

std::byte* Completions::stage(std::size_t bytes) {
  constexpr std::size_t kCacheLine = 64;
  bytes = round_up(bytes, kCacheLine);
  const bool wraps = staged_ % staging_.size() + bytes > staging_.size();
  const std::uint64_t start = wraps ? round_up(staged_, staging_.size()) : staged_;
  if (start + bytes - unstaged_ > staging_.size()) return nullptr;
  staged_ = start + bytes;
  return &staging_[start % staging_.size()];
}

bool Completions::retire() {
  const std::uint64_t before = retired_;
  for (; !steps_.empty(); steps_.pop_front(), ++retired_) {
    const auto& [step, staged] = steps_.front();
    if (*step.counter < step.mark) break;
    if (step.copy_to != nullptr) std::memcpy(step.copy_to, step.copy_from.data(), step.copy_from.size());
    if (step.flushes) heap_.flush_inbound();
    unstaged_ = staged;
  }
  return retired_ != before;
}

}  // namespace railyard
