#pragma once

namespace railyard::bench {

/// How many rounds of disjoint pairs it takes to pair each PE with every other once (the circle method).
inline int pairing_rounds(int pes) { return pes % 2 == 0 ? pes - 1 : pes; }

/// The PE's partner in that round, or the PE itself if it is idle.
inline int partner_in(int round, int pe, int pes) {
  const int rounds = pairing_rounds(pes);
  if (pe == rounds) return round;
  if (pe == round) return pes > rounds ? rounds : pe;
  return (2 * round - pe + rounds) % rounds;
}

}  // namespace railyard::bench
