#pragma once

#include <algorithm>
#include <vector>

#include "base/bytes.hpp"
#include "transport/connection/connection.hpp"

namespace railyard {

/// Spreads large transfers over a peer's connections, in proportion to their speeds.
class Striping {
 public:
  void clear() { stripes_.clear(); }
  void add(Connection& connection) { stripes_.push_back({&connection}); }
  std::size_t count() const { return stripes_.size(); }

  /// The size of the pieces of a transfer. With several for each connection, fast and slow ones finish together.
  std::size_t piece_of(std::size_t whole) const {
    constexpr std::size_t kPiecesEach = 8;
    constexpr std::size_t kLeast = std::size_t{32} << 10;
    return count() < 2 ? whole : round_up(whole / (count() * kPiecesEach) + 1, kLeast);
  }

  /// The connection for the next piece.
  Connection& next() { return *least_busy().connection; }

  /// That connection has taken a piece.
  void charge(std::size_t bytes) {
    Stripe& stripe = least_busy();
    stripe.busy_time += static_cast<double>(bytes) / stripe.connection->path().gbps;
  }

 private:
  struct Stripe {
    Connection* connection;
    double busy_time = 0;
  };

  Stripe& least_busy() { return *std::ranges::min_element(stripes_, {}, &Stripe::busy_time); }

  std::vector<Stripe> stripes_;
};

}  // namespace railyard
