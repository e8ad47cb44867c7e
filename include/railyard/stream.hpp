#pragma once

#include <railyard/detail/entry_points.hpp>

namespace railyard {

/// Waits for a stream's work. Throws if a kernel or the job has failed.
RAILYARD_API void synchronize(NativeStream stream = nullptr);

/// A stream of the program's target that does not wait for the default stream. It ends with its owner or with the job.
class RAILYARD_API Stream {
 public:
  Stream();
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  operator NativeStream() const { return native_; }

 private:
  NativeStream native_;
  std::uint64_t job_;
};

/// Operations that run in a stream's order, between its kernels: OnStream(stream).put(...). The calls return at
/// once. Local addresses must be ones that a kernel can reach.
class OnStream {
 public:
  explicit OnStream(NativeStream stream) : stream_(stream) {}

  template <class T>
  void put(T* to, const T* from, std::size_t count, int pe) const {
    detail::enqueue({Kind::put, to, from, detail::bytes_of<T>(count), pe}, stream_);
  }

  template <class T>
  void get(T* to, const T* from, std::size_t count, int pe) const {
    detail::enqueue({Kind::get, to, from, detail::bytes_of<T>(count), pe}, stream_);
  }

  template <class T>
  void put_signal(T* to, const T* from, std::size_t count, Signal signal, int pe) const {
    detail::enqueue({Kind::put_signal, to, from, detail::bytes_of<T>(count), pe, signal}, stream_);
  }

  void wait_until(const std::uint64_t* word, Compare compare, std::uint64_t reference) const {
    detail::enqueue({Kind::wait, nullptr, nullptr, 0, 0, {const_cast<std::uint64_t*>(word), reference}, compare},
                    stream_);
  }

  void quiet() const { detail::enqueue({Kind::quiet}, stream_); }

  /// Counts as a kernel's barrier, of which a PE may be in one at a time.
  void barrier() const { detail::enqueue({Kind::barrier}, stream_); }

 private:
  using Kind = detail::StreamOp::Kind;
  NativeStream stream_;
};

}  // namespace railyard
