#pragma once

#include <nanobind/ndarray.h>

#include <functional>
#include <railyard/detail/api/bindings.hpp>

#include "errors.hpp"

namespace railyard::python {

using AnyArray = nb::ndarray<nb::ro>;

/// A stream, or none for the host.
using Where = std::optional<NativeStream>;

/// A DLPack array that a call reads or writes. It needs no GIL.
class Operand {
 public:
  /// Throws if the job cannot reach the array from `where`. `name` is that of the parameter.
  Operand(const AnyArray& array, const char* name, Where where);

  std::size_t count() const { return array_.size(); }
  std::size_t bytes() const { return count() * width_; }
  nb::dlpack::dtype dtype() const { return array_.dtype(); }

  /// Throws unless this has the type of `other`, and `numerator / denominator` times its elements.
  void require_like(const Operand& other, std::size_t numerator = 1, std::size_t denominator = 1) const;

  bool is_contiguous() const { return outer_dimensions_ == 0; }

  /// The array's own memory. Throws unless it is contiguous.
  std::byte* in_place() const;

  /// The elements in row-major order. If the array is not contiguous, these two use a copy, and unpack() brings what
  /// was written there to the array.
  const std::byte* to_read();
  std::byte* to_write();
  void unpack() const;

  /// Visits the contiguous runs of elements. `offset` counts the bytes of the runs before.
  void for_each_run(const std::function<void(std::byte* run, std::size_t offset, std::size_t bytes)>& visit) const;

 private:
  std::byte* first() const { return static_cast<std::byte*>(const_cast<void*>(array_.data())); }

  const AnyArray& array_;
  const char* name_;
  std::size_t width_;
  std::size_t outer_dimensions_;  ///< Those that step from run to run.
  std::size_t run_bytes_;
  bool is_on_host_;
  std::unique_ptr<std::byte[]> packed_;
};

}  // namespace railyard::python
