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

  // The collectives of <railyard/collectives.hpp>. Each is one kernel, whose blocks grow in number with the size, and
  // counts as a kernel's call on its team. It keeps no state on the host, so a graph may capture and replay it.

  void barrier(const Team& team) const { enqueue(team, {Collective::barrier}); }
  void sync(const Team& team) const { enqueue(team, {Collective::sync}); }

  template <class T>
  void broadcast(const Team& team, T* to, const T* from, std::size_t count, int root) const {
    enqueue(team, {Collective::broadcast, to, from, count, sizeof(T), root});
  }

  template <class T>
  void collect(const Team& team, T* to, const T* from, std::size_t count) const {
    enqueue(team, {Collective::collect, to, from, count, sizeof(T)});
  }

  template <class T>
  void fcollect(const Team& team, T* to, const T* from, std::size_t count) const {
    enqueue(team, {Collective::fcollect, to, from, count, sizeof(T)});
  }

  template <class T>
  void all_to_all(const Team& team, T* to, const T* from, std::size_t count) const {
    enqueue(team, {Collective::all_to_all, to, from, count, sizeof(T)});
  }

  /// The kernel reads the arrays, so earlier work of the stream may fill them.
  template <class T>
  void all_to_all(const Team& team, T* to, const T* from, const Shares& shares) const {
    enqueue(team, {Collective::all_to_all_shares, to, from, 0, sizeof(T), 0, false, {}, shares});
  }

  /// These two take numbers of 2, 4 or 8 bytes, and the reductions that <railyard/team.hpp> names.
  template <class T, class Reduction>
  void reduce(const Team& team, T* to, const T* from, std::size_t count, Reduction /*op*/) const {
    enqueue(team, {Collective::reduce, to, from, count, sizeof(T)}, detail::arithmetic_of<T, Reduction>());
  }

  template <class T, class Reduction>
  void reduce_scatter(const Team& team, T* to, const T* from, std::size_t count, Reduction /*op*/) const {
    enqueue(team, {Collective::reduce_scatter, to, from, count, sizeof(T)}, detail::arithmetic_of<T, Reduction>());
  }

 private:
  using Kind = detail::StreamOp::Kind;
  using Collective = detail::Collective;

  void enqueue(const Team& team, const detail::CollectiveCall& call, detail::Arithmetic arithmetic = {}) const {
    detail::enqueue(team, call, arithmetic, stream_);
  }

  NativeStream stream_;
};

}  // namespace railyard
