#pragma once

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <string>

namespace railyard::bench {

/// A bar on stderr, if that is a terminal. It leaves nothing behind.
class ProgressBar {
 public:
  ProgressBar(bool wanted, std::size_t tests) : shown_(wanted && isatty(STDERR_FILENO) != 0), tests_(tests) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() {
    if (shown_) std::fputs("\r\033[K", stderr);
  }

  void end_test() { ++tests_done_; }

  /// Shows that the current test has finished `done` of its `steps`.
  void show(std::size_t done, std::size_t steps, std::string_view what) const {
    constexpr std::size_t kBarWidth = 24;
    if (!shown_) return;
    const std::size_t percent = (100 * tests_done_ + 100 * done / steps) / tests_;
    const std::string line =
        fmt::format("[{:<{}}] {:3}% {}", std::string(percent * kBarWidth / 100, '#'), kBarWidth, percent, what);
    winsize size{};
    const bool knows_width = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0;
    fmt::print(stderr, "\r{}\033[K", line.substr(0, knows_width ? size.ws_col - 1 : line.size()));
  }

 private:
  bool shown_;
  std::size_t tests_;
  std::size_t tests_done_ = 0;
};

}  // namespace railyard::bench
