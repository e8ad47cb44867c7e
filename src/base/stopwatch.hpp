#pragma once

#include <chrono>

namespace railyard {

using Seconds = std::chrono::duration<double>;

/// Counts from the first time that it is read, so a wait that ends at once never asks for the time.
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
