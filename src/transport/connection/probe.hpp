#pragma once

#include "transport/link.hpp"

namespace railyard {

/// The value from which probes count a heap's probe word up. Read in the wrong byte order, it is far from that.
inline constexpr std::uint64_t kProbeWord = 0x1122334400000000;

/// Tries all that a new link will be asked to do: a full-size packet and, where it is one-sided, a write, a read and an
/// atomic.
class Probe {
 public:
  struct Buffers {
    std::byte* data;            ///< detail::kProbeBytes of scratch memory, which NICs may overwrite.
    const std::uint64_t* word;  ///< Takes the atomic's result, in scratch memory. Only this peer's probes use it.
    unsigned peer_queue = 0;    ///< Selects the part of the peer's `probe_data` to write.
  };

  Probe(Link& link, int me, Buffers buffers) : link_(&link), me_(me), buffers_(buffers) {}

  /// True once this end's requests are complete.
  bool advance();

  /// After that: whether the atomic, if there was one, fetched what it should.
  bool atomic_was_right() const { return !link_->limits.atomics || (*buffers_.word - kProbeWord) >> 32 == 0; }

 private:
  enum class Step : std::uint8_t { packet, write, read, atomic, wait };

  bool try_step();

  Link* link_;
  int me_;
  Buffers buffers_;
  Step step_ = Step::packet;
};

}  // namespace railyard
