#pragma once

#include <railyard/device/core/wait.hpp>
#include <railyard/device/groups.hpp>

namespace railyard::detail {

/// Operations on a PE whose heap is mapped: loads, stores and the GPU's own atomics. dispatch.hpp describes each call.
struct DirectBackend {
  const DeviceState* state;
  std::int64_t offset;

  template <class T>
  RAILYARD_DEVICE void put_word(RequestOp /*op*/, T* to, T value) const {
    target::put(shifted(to, offset), value);
  }

  template <class T>
  RAILYARD_DEVICE T get_word(const T* from) const {
    yield_to_others(state);
    return target::load(shifted(from, offset));
  }

  template <class Group, unsigned InFlight>
  RAILYARD_DEVICE void put(void* to, const void* from, std::size_t bytes) const {
    copy<Group, InFlight>(target::Copy::put, target::global(shifted(to, offset)), from, bytes);
  }

  template <class Group, unsigned InFlight>
  RAILYARD_DEVICE void get(void* to, const void* from, std::size_t bytes, bool blocking) const {
    // Any lane may have just fetched a flag, while the cache still holds the peer's older data.
    if (is_leader<Group>()) target::acquire();
    Group::sync();
    const target::Copy kind = blocking ? target::Copy::get : target::Copy::get_nbi;
    copy<Group, InFlight>(kind, to, target::global(shifted(from, offset)), bytes);
  }

  template <class Group, std::size_t ElementBytes, class Use>
  RAILYARD_DEVICE void read(const void* from, std::size_t bytes, Use use) const {
    use(0, target::global(shifted(from, offset)), bytes, lane_in<Group>());
  }

  template <class Word>
  RAILYARD_DEVICE void atomic(RequestOp /*op*/, Word* word, WordUpdate update) const {
    target::post_update(shifted(word, offset), update);
  }

  template <class Word>
  RAILYARD_DEVICE Word fetch_atomic(Word* word, WordUpdate update) const {
    yield_to_others(state);
    return target::update(shifted(word, offset), update);
  }

  RAILYARD_DEVICE void order_before_signal(SignalOp /*op*/) const { target::release(); }

  static RAILYARD_DEVICE void fence() { target::release(); }
  static RAILYARD_DEVICE void quiet() { target::complete(); }
};

}  // namespace railyard::detail
