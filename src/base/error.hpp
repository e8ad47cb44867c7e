#pragma once

#include <fmt/core.h>

#include <railyard/error.hpp>
#include <system_error>
#include <utility>

namespace railyard {

template <class... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(kind, fmt::format(format, std::forward<Args>(args)...));
}

inline std::string errno_text(int code) { return std::generic_category().message(code); }

}  // namespace railyard
