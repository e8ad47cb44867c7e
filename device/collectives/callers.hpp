#pragma once

// The threads that make one member's call of a collective: a group of one block, or all blocks of a grid.

#include <railyard/detail/algorithms.hpp>
#include <railyard/device/core/wait.hpp>
#include <railyard/device/groups.hpp>

namespace railyard::detail {

template <class Group>
struct Callers {
  /// Those that do one copy together.
  using Lanes = Group;

  static RAILYARD_DEVICE unsigned block() { return 0; }
  static RAILYARD_DEVICE algorithms::Range part_of(std::size_t count) { return {0, count}; }
  static RAILYARD_DEVICE void sync(DeviceState* /*state*/, TeamSlot* /*slot*/) { Group::sync(); }
};

/// By a block's first thread. The last block to arrive starts the next generation.
RAILYARD_COLD void await_other_blocks(DeviceState* state, TeamSlot* slot, unsigned blocks) {
  const std::uint32_t generation = target::load(&slot->grid_generation);
  target::release();
  if (target::update(&slot->grid_arrivals, {WordOp::add, 4, 1, 0}) + 1 == blocks) {
    target::store(&slot->grid_arrivals, 0U);
    target::complete();
    target::store(&slot->grid_generation, generation + 1);
    return;
  }
  poll_until<true>(
      state, [=] { return target::load(&slot->grid_generation) != generation; },
      [=] { return Awaited{RAILYARD_WAIT_GRID, &slot->grid_arrivals, blocks, target::load(&slot->grid_arrivals)}; });
  target::acquire();
}

template <>
struct Callers<WholeGrid> {
  using Lanes = Block;

  static RAILYARD_DEVICE unsigned block() { return target::opaque(target::block_rank()); }

  /// The caller's block's. It starts at a multiple of 128, which keeps the whole range's alignment.
  static RAILYARD_DEVICE algorithms::Range part_of(std::size_t count) {
    const std::size_t each = std::size_t{static_cast<unsigned>(count >> 7) / blocks() + 1} << 7;
    const std::size_t first = block() * each < count ? block() * each : count;
    return {first, block() + 1 == blocks() || count - first < each ? count - first : each};
  }

  static RAILYARD_DEVICE void sync(DeviceState* state, TeamSlot* slot) {
    Block::sync();
    if (blocks() == 1) return;
    if (is_leader<Block>()) await_other_blocks(state, slot, blocks());
    Block::sync();
  }

 private:
  static RAILYARD_DEVICE unsigned blocks() { return target::opaque(gridDim.x * gridDim.y * gridDim.z); }
};

}  // namespace railyard::detail
