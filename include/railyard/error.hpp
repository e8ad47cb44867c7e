#pragma once

#include <stdexcept>
#include <string>

#define RAILYARD_API __attribute__((visibility("default")))

namespace railyard {

enum class ErrorKind {
  usage,    ///< A bad argument, setting or input file.
  system,   ///< The machine, a driver or the network cannot do what the job needs.
  remote,   ///< Another PE failed or left.
  timeout,  ///< A step took longer than RAILYARD_TIMEOUT.
};

/// The one exception that Railyard throws. Its text gives the cause and the remedy.
class RAILYARD_API Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const noexcept { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace railyard
