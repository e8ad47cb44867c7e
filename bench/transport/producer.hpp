#pragma once

#include <railyard/detail/protocol.hpp>

namespace railyard::bench {

/// The words that the puts go to. An odd stride visits each in turn.
inline constexpr std::uint64_t kProducerWords = 1 << 17;

/// Starts a kernel that puts `count` words to PE 1, and waits for them if it is to `finish`.
void launch_producer(const detail::HandleData& handle, std::uint64_t* words, std::uint64_t count, std::uint64_t stride,
                     bool finish);

}  // namespace railyard::bench
