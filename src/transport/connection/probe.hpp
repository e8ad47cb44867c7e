#pragma once

#include "transport/link.hpp"

namespace railyard {

/// What a NIC's atomics start from in a heap's trial word. Read in another byte order, it is far away.
inline constexpr std::uint64_t kTrialWord = 0x1122334400000000;

/// Tries all that a new link will be asked to do: a full-size packet and, where it is one-sided, a write, a read and an
/// atomic.
class Proof {
 public:
  /// `scratch` holds kTrialBytes that NICs may overwrite, and then a word that only this peer's proofs use.
  struct Places {
    std::byte* data;
    const std::uint64_t* word;
  };

  Proof(Link& link, int me, Places places) : link_(link), me_(me), places_(places) {}

  /// True once this end's requests are finished.
  bool advance();

  /// After that: whether the atomic, if there was one, fetched what it should.
  bool atomic_was_right() const { return !link_.limits.atomics || (*places_.word - kTrialWord) >> 32 == 0; }

 private:
  enum class Step : std::uint8_t { packet, write, read, atomic, wait };

  bool try_step();

  Link& link_;
  int me_;
  Places places_;
  Step step_ = Step::packet;
};

}  // namespace railyard
