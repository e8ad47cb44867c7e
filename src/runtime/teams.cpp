#include "runtime/teams.hpp"

#include <algorithm>
#include <railyard/detail/api/handles.hpp>

#include "base/bytes.hpp"
#include "base/timeline.hpp"

namespace railyard {
namespace {

using detail::HeapHeader;
using detail::kTeamSlots;
using detail::TeamData;
using detail::TeamSlot;

std::uint64_t offset_of_values(const TeamData& team) {
  return offset_of_slot(team.slot) + offsetof(TeamSlot, hosts) + offsetof(detail::TeamFlags, values);
}

// The heap starts with the header that kernels know, then the eager buffers, the flags of PairCounts and each team's
// lists for kernels. Only teams in the first slots, which are handed out first, have eager buffers.
constexpr unsigned kHostEagerSlots = 32;
constexpr std::size_t kEagerRegionBytes = (17 << 10) + EagerBuffers::kFlagTableBytes;
constexpr std::uint64_t kFirstLargeEagerRegion = sizeof(HeapHeader) + kHostEagerSlots * kEagerRegionBytes;

/// Over the network a sync costs as much as copying a great deal, so the two teams of all PEs get larger buffers.
constexpr std::size_t large_eager_region_bytes(std::size_t pe_count) {
  return pe_count <= EagerBuffers::kMostOverNetwork ? (514 << 10) + EagerBuffers::kFlagTableBytes : 0;
}

std::uint64_t first_pair_flag(std::size_t pe_count) {
  return kFirstLargeEagerRegion + 2 * large_eager_region_bytes(pe_count);
}

EagerBuffers::Region eager_region_of(const TeamData& team, bool is_permanent) {
  if (team.is_direct || !is_permanent) return {sizeof(HeapHeader) + team.slot * kEagerRegionBytes, kEagerRegionBytes};
  const std::size_t bytes = large_eager_region_bytes(team.size);
  return {kFirstLargeEagerRegion + (team.slot == detail::kWorldSlot ? 0 : bytes), bytes};
}

std::uint64_t offset_of_lists(unsigned slot, std::size_t pe_count) {
  return first_pair_flag(pe_count) + 2 * pe_count * sizeof(std::uint64_t) + slot * Levels::most_list_bytes(pe_count);
}

Timeline::What event_on(const TeamData& team, Timeline::Kind kind, const char* name, std::size_t bytes) {
  return {kind, name, detail::pe_of_member(team, 0), bytes, Timeline::team_code(team.slot, team.size, team.stride)};
}

/// A team's flags count one series of collectives, so two threads in it at once would pair at random.
class OnlyCaller {
 public:
  explicit OnlyCaller(std::atomic<bool>& has_caller) : has_caller_(has_caller) {
    if (!has_caller.exchange(true, std::memory_order_acquire)) return;
    fail(ErrorKind::usage,
         "another thread of this PE is in a collective of the same team; order the two callers, or give each a team "
         "of its own");
  }
  OnlyCaller(const OnlyCaller&) = delete;
  OnlyCaller& operator=(const OnlyCaller&) = delete;
  ~OnlyCaller() { has_caller_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool>& has_caller_;
};

}  // namespace

std::size_t Teams::header_bytes(int pe_count) {
  constexpr std::size_t kLargestPage = 64 << 10;
  return round_up(offset_of_lists(kTeamSlots, pe_count), kLargestPage);
}

Teams::Teams(int me, const std::vector<int>& islands, HostPath& path, Health& health, Accelerator& accelerator,
             const std::atomic<std::size_t>& extent)
    : me_(me),
      islands_(islands),
      path_(path),
      health_(health),
      accelerator_(accelerator),
      extent_(extent),
      island_size_(std::ranges::count(islands, islands[me])),
      kernel_offsets_(accelerator.allocate_device(kTeamSlots * island_size_ * sizeof(std::int64_t))),
      pairs_{first_pair_flag(islands.size()), std::vector<std::uint64_t>(islands.size()),
             std::vector<std::uint64_t>(islands.size())} {
  const std::vector<std::uint64_t> cleared(2 * islands.size());
  path_.put(me_, pairs_.first_flag, cleared.data(), std::span(cleared).size_bytes(), true);
  try_claim(detail::kWorldSlot, {nullptr, 0, 1, static_cast<int>(islands.size()), me});
  try_claim(detail::kSharedSlot, shared_team());
  try_claim(kPeSetSlot, {nullptr, 0, 1, static_cast<int>(islands.size()), me});
}

Team Teams::in_slot(unsigned slot) const {
  return slot < kTeamSlots && slot != kPeSetSlot && slots_[slot].serial != 0 ? Team(slots_[slot].team) : Team();
}

Team Teams::peek_at_slot(unsigned slot) {
  const std::unique_lock lock(claims_mutex_, std::try_to_lock);
  return lock ? in_slot(slot) : Team();
}

Team Teams::pe_set(int start, int stride, int size) const {
  const std::int64_t last = start + std::int64_t{stride} * (size - 1);
  if (size < 1 || stride < 1 || start < 0 || last >= std::ssize(islands_)) {
    fail(ErrorKind::usage, "{} PEs from PE {} in steps of {} do not lie within the job's {}", size, start, stride,
         islands_.size());
  }
  if (size == std::ssize(islands_)) return Team(slots_[kPeSetSlot].team);
  TeamData set{nullptr, start, stride, size, 0, slots_[kPeSetSlot].serial, kPeSetSlot};
  set.rank = Team(set).member(me_);
  set.is_direct = is_direct(set);
  if (set.rank < 0) fail(ErrorKind::usage, "it is not among the {} PEs from PE {} in steps of {}", size, start, stride);
  return Team(set);
}

void Teams::check(const Team& team) const {
  if (!team) fail(ErrorKind::usage, "it is not in the team; only a team's members may call its collectives");
  if (team.data().slot >= kTeamSlots || slots_[team.data().slot].serial != team.data().serial) {
    fail(ErrorKind::usage, "the team has been destroyed");
  }
}

void Teams::run(const TeamData& team, const detail::CollectiveCall& call, detail::Combine combine) {
  TracedSpan span;
  if (Timeline::active != nullptr) [[unlikely]]
    span.begin(event_on(team, Timeline::Kind::collective, name_of(call.kind), call.count * call.width));
  Slot& slot = slots_[team.slot];
  const bool in_pairs = team.size != slot.team.size;
  EagerBuffers* const eager = slot.eager && !in_pairs ? &*slot.eager : nullptr;
  const auto run_with = [&](const detail::TeamLevels& levels) {
    HostPeers({path_, team, extent_, slot.epoch, levels, in_pairs ? &pairs_ : nullptr, eager}, team, call, combine)
        .run();
  };
  try {
    if (!in_pairs) {
      const OnlyCaller only(slot.has_caller);
      return run_with(slot.levels);
    }
    // A set has no stored levels of its own, and a sync reads none.
    if (call.kind <= detail::Collective::sync) return run_with(slot.levels);
    const Levels layout(team, islands_);
    run_with(layout.with_lists_at(layout.lists().data()));
  } catch (const Error& error) {
    health_.fail(error);
    health_.check();
  }
}

void Teams::run_staged(const TeamData& team, const detail::CollectiveCall& call, detail::Combine combine) {
  run(team, {detail::Collective::sync});  // detects a member with symmetric buffers, which skips this sync
  const bool is_reduction = call.kind == detail::Collective::reduce;
  const bool sends = is_reduction || team.rank == call.root;
  const bool receives = !sends || !call.root_keeps_its_own;
  const std::uint64_t place = offset_of_values(team);
  const std::size_t most = sizeof(detail::TeamFlags::values) / call.width;
  detail::CollectiveCall piece = call;
  piece.from = piece.to = path_.own_address(place);
  for (std::size_t done = 0; done < call.count; done += most) {
    piece.count = std::min(most, call.count - done);
    const auto at = static_cast<std::int64_t>(done * call.width);
    if (sends) path_.put(me_, place, detail::shifted(call.from, at), piece.count * call.width, true);
    run(team, piece, combine);
    if (receives) path_.get(me_, place, detail::shifted(call.to, at), piece.count * call.width, true);
  }
}

template <class Value>
Value Teams::and_reduce(const TeamData& parent, Value value) {
  static_assert(sizeof value <= sizeof(detail::TeamFlags::values));
  const std::uint64_t place = offset_of_values(parent);
  path_.put(me_, place, &value, sizeof value, true);
  std::byte* const buffer = path_.own_address(place);
  run(parent, {detail::Collective::split, buffer, buffer, sizeof value, 1}, detail::combine<std::uint8_t, BitAnd>());
  path_.get(me_, place, &value, sizeof value, true);
  return value;
}

Team Teams::split(const TeamData& parent, Choice choice, std::array<int, 3> arguments) {
  TeamData team{parent.list, parent.start + choice.start * parent.stride,
                choice.size > 1 ? choice.stride * parent.stride : 1, choice.size};
  team.rank = Team(team).member(me_);
  const bool joins = team.rank >= 0;

  struct Proposal {
    std::bitset<kTeamSlots> free;
    std::array<int, 3> arguments;
    std::array<int, 3> inverted;  ///< After the bitwise AND, still ~arguments only if all members agree.
  };
  // Another thread's split may take the slot between the proposal and the claim; then all members start again.
  for (;;) {
    Proposal proposal{{}, arguments, {~arguments[0], ~arguments[1], ~arguments[2]}};
    for (unsigned slot = 0; slot < kTeamSlots; ++slot) proposal.free[slot] = !joins || slots_[slot].serial == 0;
    proposal = and_reduce(parent, proposal);
    if (!std::ranges::equal(proposal.arguments, proposal.inverted, {}, std::bit_not())) {
      fail(ErrorKind::usage, "the parent's members passed different arguments");
    }
    unsigned slot = 0;
    while (slot < kTeamSlots && !proposal.free[slot]) ++slot;
    if (slot == kTeamSlots) {
      fail(ErrorKind::usage, "none of the {} slots for split teams is free on all members; destroy some teams",
           kTeamSlots - kPeSetSlot - 1);
    }
    const bool claimed = joins && try_claim(slot, team);
    if (and_reduce(parent, claimed || !joins)) return joins ? in_slot(slot) : Team();
    if (claimed) destroy(slots_[slot].team);
  }
}

void Teams::destroy(const TeamData& team) {
  if (team.slot <= kPeSetSlot) fail(ErrorKind::usage, "only a team that came from a split can be destroyed");
  const unsigned slot = team.slot;
  const TeamData none{};
  const std::lock_guard lock(claims_mutex_);
  path_.put(me_, offset_of_slot(slot), &none, sizeof none, true);
  slots_[slot].serial = 0;
}

void Teams::add_fixed(unsigned slot, const std::vector<int>& pes) {
  TeamData team = listed_team(pes);
  team.serial = detail::kFixedSerial;
  try_claim(slot, team);
}

Team Teams::join(std::uint64_t id, int size, int rank) {
  const auto pe_count = static_cast<int>(islands_.size());
  if (size > pe_count || rank < 0 || rank >= size) {
    fail(ErrorKind::usage, "it cannot be member {} of {} in a job of {} PEs", rank, size, pe_count);
  }
  // While a PE joins, it shows its id and then this, in flags that are otherwise unused: kernels have no sets.
  struct Notice {
    std::uint64_t has_claimed;
    int size;
    int rank;
    std::bitset<kTeamSlots> free;
  };
  const std::uint64_t id_place = offset_of_slot(kPeSetSlot) + offsetof(TeamSlot, kernels);
  const std::uint64_t notice_place = id_place + sizeof id;
  const auto show = [&](std::uint64_t place, const auto& value) {
    path_.put(me_, place, &value, sizeof value, true);
    path_.quiet();
  };
  const auto word_of = [&](int pe, std::uint64_t place) {
    std::uint64_t word = 0;
    path_.get(pe, place, &word, sizeof word, true);
    return word;
  };

  const std::lock_guard lock(join_mutex_);
  Notice own{0, size, rank, {}};
  for (unsigned slot = 0; slot < kTeamSlots; ++slot) own.free[slot] = slots_[slot].serial == 0;
  show(notice_place, own);
  show(id_place, id);

  // From here on the others wait for this PE, so an error ends the job.
  unsigned slot = 0;
  try {
    std::vector<int> pes(size, -1);
    std::vector<bool> is_found(pe_count);
    const auto has_found_all = [&] {
      for (int pe = 0; pe < pe_count; ++pe) {
        if (is_found[pe] || word_of(pe, id_place) != id) continue;
        Notice other{};
        path_.get(pe, notice_place, &other, sizeof other, true);
        if (other.size != size || pes[other.rank] >= 0) {
          fail(ErrorKind::usage,
               "PE {} joins the team as member {} of {}; give all members one size, and each its own index", pe,
               other.rank, other.size);
        }
        is_found[pe] = true;
        pes[other.rank] = pe;
        own.free &= other.free;
      }
      return std::ranges::count(pes, -1) == 0;
    };
    const auto awaited = [] { return HostAwaited{Waiters::Kind::plain, "team_init"}; };
    path_.wait(has_found_all, awaited);
    while (slot < kTeamSlots && !own.free[slot]) ++slot;
    if (slot == kTeamSlots || !try_claim(slot, listed_team(pes))) {
      fail(ErrorKind::usage, "no slot for the team is free on all members; destroy some teams, and make one at a time");
    }
    show(notice_place, std::uint64_t{1});
    for (const int pe : pes) {
      path_.wait([&] { return word_of(pe, notice_place) != 0; }, awaited);
    }
  } catch (const Error& error) {
    health_.fail(error);
    health_.check();
  }
  // The sync keeps every member from its next notice until all have read this one.
  show(id_place, std::uint64_t{0});
  run(slots_[slot].team, {detail::Collective::sync});
  return in_slot(slot);
}

TeamData Teams::shared_team() {
  std::vector<int> pes;
  for (int pe = 0; pe < std::ssize(islands_); ++pe) {
    if (islands_[pe] == islands_[me_]) pes.push_back(pe);
  }
  return listed_team(pes);
}

TeamData Teams::listed_team(const std::vector<int>& pes) {
  TeamData team = team_of(pes, static_cast<int>(std::ranges::find(pes, me_) - pes.begin()));
  if (team.list == nullptr) return team;
  const std::lock_guard lock(claims_mutex_);
  auto list = lists_.find(pes);
  if (list == lists_.end()) {
    list = lists_.emplace(pes, accelerator_.allocate_host(std::span(pes).size_bytes(), std::nullopt)).first;
    std::memcpy(list->second.data(), pes.data(), std::span(pes).size_bytes());
  }
  team.list = reinterpret_cast<const int*>(list->second.data());
  return team;
}

bool Teams::is_direct(const TeamData& team) const {
  for (int member = 0; member < team.size; ++member) {
    if (islands_[detail::pe_of_member(team, member)] != islands_[me_]) return false;
  }
  return true;
}

const std::int64_t* Teams::store_offsets(unsigned slot, const TeamData& local) {
  std::vector<std::int64_t> offsets(local.size);
  for (int step = 0; step < local.size; ++step) {
    offsets[step] = path_.offset_to(detail::pe_of_member(local, (local.rank + step) % local.size));
  }
  auto* const place = reinterpret_cast<std::int64_t*>(kernel_offsets_.data()) + slot * island_size_;
  accelerator_.copy(place, offsets.data(), std::span(offsets).size_bytes());
  return place;
}

bool Teams::try_claim(unsigned slot, TeamData team) {
  const std::lock_guard lock(claims_mutex_);
  if (slots_[slot].serial != 0) return false;
  if (team.serial == 0) team.serial = ++last_serial_;
  team.slot = slot;
  team.is_direct = is_direct(team);
  const Levels& layout = slots_[slot].layout = Levels(team, islands_);
  slots_[slot].levels = layout.with_lists_at(layout.lists().data());
  const std::uint64_t lists = offset_of_lists(slot, islands_.size());
  path_.put(me_, lists, layout.lists().data(), layout.lists().size_bytes(), true);
  TeamSlot cleared{team, layout.with_lists_at(reinterpret_cast<const int*>(path_.own_address(lists)))};
  cleared.levels.offsets = store_offsets(slot, slots_[slot].levels.local);
  path_.put(me_, offset_of_slot(slot), &cleared, sizeof cleared, true);
  // Host memory starts as zeroes, and costs nothing while it is not touched.
  if (slot < detail::kEagerSlots && team.is_direct && (path_.on_gpu() || slots_[slot].team.size != 0)) {
    const std::vector<std::byte> zeros(sizeof(detail::KernelEagerBuffers::inboxes));
    path_.put(me_, path_.heap_size() - (slot + 1) * sizeof(detail::KernelEagerBuffers), zeros.data(), zeros.size(),
              true);
  }
  slots_[slot].team = team;
  slots_[slot].epoch = 0;
  const bool is_permanent = slot <= kPeSetSlot;
  slots_[slot].eager = slot < kHostEagerSlots
                           ? EagerBuffers::open(path_, team, eager_region_of(team, is_permanent), is_permanent)
                           : std::nullopt;
  slots_[slot].serial = team.serial;
  if (Timeline::active != nullptr) Timeline::active->mark(event_on(team, Timeline::Kind::team, "team", 0));
  return true;
}

}  // namespace railyard
