#pragma once

#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/error.hpp"

namespace railyard {

constexpr std::size_t round_up(std::size_t value, std::size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

// PEs of one job run the same build on the same kind of CPU, so plain structs are sent as raw bytes.

template <class T>
  requires std::is_trivially_copyable_v<T>
std::string to_bytes(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <class T>
  requires std::is_trivially_copyable_v<T>
std::string to_bytes(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

template <class T>
std::vector<T> vector_from_bytes(std::string_view bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  bytes.copy(reinterpret_cast<char*>(values.data()), values.size() * sizeof(T));
  return values;
}

template <class T>
T from_bytes(std::string_view bytes) {
  if (bytes.size() != sizeof(T)) {
    fail(ErrorKind::remote,
         "a peer sent {} bytes where {} belong; all PEs must use one version of Railyard and make the same "
         "collective calls in the same order",
         bytes.size(), sizeof(T));
  }
  T value;
  std::memcpy(static_cast<void*>(&value), bytes.data(), sizeof value);
  return value;
}

}  // namespace railyard
