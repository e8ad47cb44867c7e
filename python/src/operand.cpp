#include "operand.hpp"

namespace railyard::python {
namespace {

std::string name_of(nb::dlpack::dtype dtype) {
  constexpr std::array<std::string_view, 7> kByCode{"int", "uint", "float", "opaque", "bfloat", "complex", "bool"};
  return fmt::format("{}{}", dtype.code < kByCode.size() ? kByCode.at(dtype.code) : "float", dtype.bits);
}

}  // namespace

Operand::Operand(const AnyArray& array, const char* name, Where where)
    : array_(array),
      name_(name),
      width_(array.dtype().bits / 8 * array.dtype().lanes),
      outer_dimensions_(array.size() == 0 ? 0 : array.ndim()),
      run_bytes_(width_) {
  if (array.dtype().bits % 8 != 0) refuse("the elements of `{}` are not whole bytes; view it as uint8", name);
  while (outer_dimensions_ != 0) {
    const std::size_t last = outer_dimensions_ - 1;
    if (array.shape(last) != 1 && array.stride(last) * width_ != run_bytes_) break;
    run_bytes_ *= array.shape(last);
    outer_dimensions_ = last;
  }

  const int device = array.device_type();
  const bool is_pageable = device == nb::device::cpu::value;
  is_on_host_ = is_pageable || device == nb::device::cuda_host::value || device == nb::device::rocm_host::value;
  const int gpu = detail::heap_extent().gpu;
  if (!is_on_host_ && gpu < 0) {
    refuse("`{}` is not in host memory, but the job runs on the CPU target; pass init() a target that has GPUs", name);
  }
  const bool is_on_gpu = device == nb::device::cuda::value || device == nb::device::rocm::value ||
                         device == nb::device::cuda_managed::value;
  if (!is_on_host_ && (!is_on_gpu || array.device_id() != gpu)) {
    refuse("`{}` is on device {} of DLPack's type {}, but this PE has GPU {}; move it there", name, array.device_id(),
           device, gpu);
  }
  if (where && gpu >= 0 && is_pageable)
    refuse("`{}` is in host memory, which a stream cannot reach; pass no stream", name);
  if (where && !is_contiguous()) refuse("`{}` is not contiguous, which a stream needs; pass a contiguous copy", name);
}

void Operand::require_like(const Operand& other, std::size_t numerator, std::size_t denominator) const {
  if (dtype() != other.dtype()) {
    refuse("`{}` and `{}` have different dtypes, {} and {}; convert one", name_, other.name_, name_of(dtype()),
           name_of(other.dtype()));
  }
  if (count() * denominator == other.count() * numerator) return;
  const std::size_t members = std::max(numerator, denominator);
  refuse("`{}` has {} elements and `{}` has {}; {}", name_, count(), other.name_, other.count(),
         members == 1 ? "they must have the same number"
                      : fmt::format("with {0} members, `{1}` must have {0} times as many", members,
                                    numerator > 1 ? name_ : other.name_));
}

std::byte* Operand::in_place() const {
  if (!is_contiguous()) refuse("`{}` is not contiguous; pass a contiguous array", name_);
  return first();
}

const std::byte* Operand::to_read() {
  std::byte* const packed = to_write();
  if (is_contiguous()) return packed;
  for_each_run([&](std::byte* run, std::size_t offset, std::size_t size) { std::memcpy(packed + offset, run, size); });
  return packed;
}

std::byte* Operand::to_write() {
  if (is_contiguous() || !is_on_host_) return in_place();
  packed_.reset(new std::byte[bytes()]);
  return packed_.get();
}

void Operand::unpack() const {
  if (!packed_) return;
  for_each_run([&](std::byte* run, std::size_t offset, std::size_t size) { std::memcpy(run, &packed_[offset], size); });
}

void Operand::for_each_run(const std::function<void(std::byte*, std::size_t, std::size_t)>& visit) const {
  if (is_contiguous()) return visit(first(), 0, bytes());
  std::vector<std::size_t> index(outer_dimensions_);
  std::ptrdiff_t element = 0;
  for (std::size_t offset = 0, end = bytes(); offset != end; offset += run_bytes_) {
    visit(first() + element * static_cast<std::ptrdiff_t>(width_), offset, run_bytes_);
    for (std::size_t dimension = outer_dimensions_; dimension-- != 0;) {
      element += array_.stride(dimension);
      if (++index[dimension] != array_.shape(dimension)) break;
      element -= array_.stride(dimension) * static_cast<std::ptrdiff_t>(std::exchange(index[dimension], 0));
    }
  }
}

}  // namespace railyard::python
