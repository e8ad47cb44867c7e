#pragma once

namespace railyard::bench {

/// The rounds in which each of so many players meets every other once.
inline int pairing_rounds(int pes) { return pes % 2 == 0 ? pes - 1 : pes; }

/// A player who is its own opponent rests.
inline int partner_in(int round, int pe, int pes) {
  const int rounds = pairing_rounds(pes);
  if (pe == rounds) return round;
  if (pe == round) return pes > rounds ? rounds : pe;
  return (2 * round - pe + rounds) % rounds;
}

}  // namespace railyard::bench
