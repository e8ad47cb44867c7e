#pragma once

// Small collectives in one step. Each member stores its data to every other in words that hold their own flags, so no
// fence comes between data and flag. abi.h has the layout.

#include <railyard/detail/algorithm_choice.hpp>
#include <railyard/device/backend/queues.hpp>
#include <railyard/device/target/coalesced_copy.hpp>

namespace railyard::detail {

/// One collective's use of a team's eager buffers, by the threads of `Lanes`. Data moves in units of 8 bytes, each as
/// two words.
template <class Lanes>
class EagerExchange {
 public:
  RAILYARD_DEVICE EagerExchange(const DeviceState* state, TeamSlot* slot, const TeamData& team,
                                const CollectiveCall& call)
      : state_(state), slot_(slot), team_(team), call_(call) {}

  RAILYARD_DEVICE void send() const {
    if (call_.kind == Collective::broadcast && team_.rank != call_.root) return;
    const unsigned turn = target::load(&slot_->eager_turn);
    const bool has_block_for_each = call_.kind == Collective::all_to_all || call_.kind == Collective::reduce_scatter;
    for_each_unit(team_.size, [&](unsigned member, unsigned unit) {
      // A word that nobody waits for could land after the inbox's next use.
      if (call_.root_keeps_its_own && static_cast<int>(member) == team_.rank) return;
      const std::uint64_t data =
          load_unit(shifted(call_.from, (has_block_for_each ? member * bytes() : 0) + unit * 8), bytes() - unit * 8);
      const std::int64_t offset = target::global(state_->routes)[pe_of_member(team_, static_cast<int>(member))].offset;
      const unsigned row = call_.kind == Collective::broadcast ? 0 : team_.rank;
      target::put_pair(shifted(words_of(turn, row, unit), offset), flag_of(turn) | (data & kData),
                       flag_of(turn) | data >> 32);
    });
  }

  /// Returns where the members' parts now lie, one after another.
  RAILYARD_DEVICE void* receive() const {
    const unsigned turn = target::load(&slot_->eager_turn);
    const bool reduces = call_.kind == Collective::reduce || call_.kind == Collective::reduce_scatter;
    void* const to = reduces ? buffers()->sources : call_.to;
    const bool gets_none = call_.root_keeps_its_own && team_.rank == call_.root;
    for_each_unit(call_.kind != Collective::broadcast ? team_.size
                  : gets_none                         ? 0
                                                      : 1,
                  [&](unsigned row, unsigned unit) {
                    const std::uint64_t* const words = words_of(turn, row, unit);
                    std::uint64_t low = 0;
                    std::uint64_t high = 0;
                    poll_until(state_, [&] {
                      low = target::load(words) ^ flag_of(turn);
                      high = target::load(words + 1) ^ flag_of(turn);
                      return (low | high) <= kData;
                    });
                    store_unit(shifted(to, row * bytes() + unit * 8), high << 32 | low, bytes() - unit * 8);
                  });
    Lanes::sync();
    if (is_leader<Lanes>()) target::store(&slot_->eager_turn, turn + 1);
    // Flags come round again after 2^32 turns, so no word may stay that long. The first time is early, for the tests.
    if ((turn - 64) % (1U << 30) < 2) {
      target::for_each_index(unsigned{kEagerBytes / 4}, lane_in<Lanes>(),
                             [&](unsigned word) { target::put(words_of(turn, 0, 0) + word, std::uint64_t{0}); });
      target::release();
    }
    return to;
  }

 private:
  static constexpr std::uint64_t kData = 0xffffffff;

  /// Never 0. Two turns share one, since they take different inboxes.
  static RAILYARD_DEVICE std::uint64_t flag_of(unsigned turn) { return std::uint64_t{turn | 1} << 32; }

  static RAILYARD_DEVICE bool is_whole(const void* unit, unsigned left) {
    return left >= 8 && reinterpret_cast<std::uintptr_t>(unit) % 8 == 0;
  }

  static RAILYARD_DEVICE std::uint64_t load_unit(const void* from, unsigned left) {
    if (is_whole(from, left)) return static_cast<const target::Unit<8>*>(from)->bits;
    if (left == 4 && reinterpret_cast<std::uintptr_t>(from) % 4 == 0)
      return static_cast<const target::Unit<4>*>(from)->bits;
    return pack(from, 0, left < 8 ? left : 8);
  }

  static RAILYARD_DEVICE void store_unit(void* to, std::uint64_t data, unsigned left) {
    if (is_whole(to, left)) {
      static_cast<target::Unit<8>*>(to)->bits = data;
      return;
    }
    RAILYARD_ROLLED
    for (unsigned at = 0; at < (left < 8 ? left : 8); ++at, data >>= 8) {
      static_cast<std::uint8_t*>(to)[at] = static_cast<std::uint8_t>(data);
    }
  }

  RAILYARD_DEVICE unsigned bytes() const { return static_cast<unsigned>(call_.count * call_.width); }
  RAILYARD_DEVICE unsigned units() const { return (bytes() + 7) / 8; }

  RAILYARD_DEVICE KernelEagerBuffers* buffers() const {
    return target::global(reinterpret_cast<KernelEagerBuffers*>(state_->heap + state_->heap_size) - 1 - team_.slot);
  }

  RAILYARD_DEVICE std::uint64_t* words_of(unsigned turn, unsigned row, unsigned unit) const {
    return &buffers()->inboxes[turn % 2][2 * (row * units() + unit)];
  }

  template <class Visit>
  RAILYARD_DEVICE void for_each_unit(int rows, Visit visit) const {
    target::for_each_index(rows * units(), lane_in<Lanes>(),
                           [&](unsigned index) { visit(index / units(), index % units()); });
  }

  const DeviceState* state_;
  TeamSlot* slot_;
  const TeamData& team_;
  const CollectiveCall& call_;
};

}  // namespace railyard::detail
