#pragma once

#include <random>

#include "transport/fakes.hpp"

namespace railyard::test {

/// Two PEs in one thread, on rails that take every liberty that verbs allows: each moves at its own pace, a write is
/// acknowledged before it reaches memory, and a cut loses either the requests or only their acknowledgements.
class SimulatedRails {
 public:
  struct Shape {
    std::vector<double> gbps;  ///< One stripe for each.
    int spares = 0;
    bool failover = false;
    unsigned seed = 0;
    bool reorders = false;  ///< As into some GPUs, writes reach memory in any order until a read pushes them.
    bool flushes = false;   ///< The plan knows that.
    bool maps_peer = false;
    bool routes_adaptively = false;  ///< Writes land in any order, but all else follows them.
  };

  explicit SimulatedRails(const Shape& shape);
  ~SimulatedRails();

  FakePe& pe(int number) { return *pes_.at(number); }
  void cut(int rail, bool loses_only_acks);
  void mend(int rail) { cuts_.erase(rail); }
  std::uint64_t relaxed_writes() const { return relaxed_writes_; }
  std::uint64_t bytes_sent_on(int rail) const;
  std::uint64_t bytes_read_on(int rail) const;

  /// Runs whenever the memory of PE 1 may have changed.
  std::function<void()> watch = [] {};

 private:
  class Nic;

  void step(int me);

  bool reorders_;
  bool routes_adaptively_;
  std::uint64_t relaxed_writes_ = 0;
  std::mt19937 random_;
  std::array<std::unique_ptr<FakePe>, 2> pes_;
  std::map<std::pair<int, int>, Nic*> nics_;  ///< By PE and rail.
  std::map<int, bool> cuts_;
};

}  // namespace railyard::test
