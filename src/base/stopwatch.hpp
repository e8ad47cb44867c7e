#pragma once

#include <chrono>

namespace railyard {

using Seconds = std::chrono::duration<double>;

/// Starts on the first call of elapsed(), so a wait that ends at once never reads the clock.
class Stopwatch {
 public:
  Seconds elapsed() {
    const auto now = std::chrono::steady_clock::now();
    if (start_ == decltype(start_){}) start_ = now;
    return now - start_;
  }

 private:
  std::chrono::steady_clock::time_point start_;
};

}  // namespace railyard
