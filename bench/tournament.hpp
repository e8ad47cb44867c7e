#pragma once

namespace railyard::bench {

/// The rounds in which each of so many players meets every other once.
inline int tournament_rounds(int players) { return players % 2 == 0 ? players - 1 : players; }

/// A player who is its own opponent rests.
inline int opponent_in(int round, int player, int players) {
  const int circle = tournament_rounds(players);
  if (player == circle) return round;
  if (player == round) return players > circle ? circle : player;
  return (2 * round - player + circle) % circle;
}

}  // namespace railyard::bench
