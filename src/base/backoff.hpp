#pragma once

#include <chrono>

namespace railyard {

/// Whether the job has more busy threads on this machine than cores. It decides how long waits spin.
enum class Oversubscription {
  none,
  sometimes,  ///< The PEs have cores, but their proxies, which mostly sleep, share them.
  always,     ///< More threads of the job want a core than there are cores, so spinning only delays the peer.
};

void set_oversubscription(Oversubscription level);

/// How often a wait may poll before it yields.
unsigned spin_budget();

inline void cpu_pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Paces a polling loop. It spins, then yields, then sleeps for a bounded fraction of the time waited so far. If the
/// job has enough cores but another program competes for this one, it spins instead of yielding.
class Backoff {
 public:
  explicit Backoff(unsigned spins = spin_budget()) : spins_(spins) {}

  /// A Backoff that never sleeps, and keeps yielding instead.
  static Backoff sleepless() {
    Backoff backoff;
    backoff.sleeps_ = false;
    return backoff;
  }

  void wait() {
    if (polls_ < spins_) {
      ++polls_;
      cpu_pause();
    } else {
      yield_or_sleep();
    }
  }

  /// For a loop that polls the network: the poll itself is delay enough while spinning.
  void wait_without_pause() { spinning() ? void(++polls_) : yield_or_sleep(); }

  bool spinning() const { return polls_ < spins_; }

  /// It has waited so long that it sleeps for more than a millisecond at a time.
  bool dozing() const { return dozing_; }

  void reset() {
    polls_ = 0;
    dozing_ = false;
    since_ = {};
  }

 private:
  void yield_or_sleep();

  unsigned spins_;
  unsigned polls_ = 0;
  bool sleeps_ = true;
  bool dozing_ = false;
  std::chrono::steady_clock::time_point since_;
};

}  // namespace railyard
