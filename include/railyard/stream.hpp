#pragma once

#include <railyard/detail/entry_points.hpp>

namespace railyard {

/// Waits for a stream's work, but is no quiet(): its puts may still be in flight. Throws if a kernel or the job has
/// failed.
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

/// Operations that run in a stream's order, between its kernels: OnStream(stream).put(...). Any host thread may make
/// the calls, and they return at once. Local addresses must be ones that a kernel can reach.
class OnStream {
 public:
  explicit OnStream(NativeStream stream) : stream_(stream) {}

  /// Later work of the stream may reuse `from`. The data has arrived after the next quiet().
  template <class T>
  void put(T* to, const T* from, std::size_t count, int pe) const {
    detail::enqueue({Kind::put, to, from, detail::bytes_of<T>(count), pe}, stream_);
  }

  /// Later work of the stream finds the data in `to`.
  template <class T>
  void get(T* to, const T* from, std::size_t count, int pe) const {
    detail::enqueue({Kind::get, to, from, detail::bytes_of<T>(count), pe}, stream_);
  }

  /// A put(), then an update of the signal word. Whoever sees the signal through a wait sees the data.
  template <class T>
  void put_signal(T* to, const T* from, std::size_t count, Signal signal, int pe) const {
    detail::enqueue({Kind::put_signal, to, from, detail::bytes_of<T>(count), pe, signal}, stream_);
  }

  /// Holds the stream until a word of this PE's heap compares true. Later work sees all that the writer ordered before
  /// that value.
  void wait_until(const std::uint64_t* word, Compare compare, std::uint64_t reference) const {
    detail::enqueue({Kind::wait, nullptr, nullptr, 0, 0, {const_cast<std::uint64_t*>(word), reference}, compare},
                    stream_);
  }

  /// Holds the stream until the operations of its earlier work are complete and visible to every PE.
  void quiet() const { detail::enqueue({Kind::quiet}, stream_); }

  /// Collective: a quiet(), then a sync of all PEs. It counts as a kernel's barrier, of which a PE may be in one at a
  /// time.
  void barrier() const { detail::enqueue({Kind::barrier}, stream_); }

 private:
  using Kind = detail::StreamOp::Kind;
  NativeStream stream_;
};

}  // namespace railyard
