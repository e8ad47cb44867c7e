#include "runtime/diagnosis/census.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <thread>

#include "runtime/diagnosis/wait_text.hpp"
#include "runtime/host_peers.hpp"

namespace railyard {
namespace {

constexpr std::uint32_t kLastTick = 65535;

/// On the CPU target a kernel that dozes looks at the tick only twice a second, and less often on a busy machine.
constexpr std::chrono::milliseconds kSlowestNote{2500};

Census::Time census_time() { return std::chrono::steady_clock::now(); }

std::vector<int> members_of_team(const detail::TeamData& team) {
  std::vector<int> members(team.size);
  for (int member = 0; member < team.size; ++member) members[member] = detail::pe_of_member(team, member);
  return members;
}

railyard_wait_note load_note(const railyard_wait_note& shared) {
  std::array<std::uint64_t, sizeof shared / sizeof(std::uint64_t)> words{};
  // The number comes last, so it is read first.
  for (std::size_t index = words.size(); index-- != 0;)
    words.at(index) = __atomic_load_n(reinterpret_cast<const std::uint64_t*>(&shared) + index, __ATOMIC_ACQUIRE);
  return std::bit_cast<railyard_wait_note>(words);
}

}  // namespace

Census::Census(detail::KernelStatus& status, const HeapMemory& heap, TeamInSlot team_in_slot)
    : status_(status),
      heap_(heap.bytes()),
      heap_is_on_gpu_(heap.on_gpu()),
      team_in_slot_(std::move(team_in_slot)),
      allocations_(heap_) {
  tick_ends_.reserve(kLastTick + 1);  // so that an idle tick allocates nothing
  start_tick();
}

void Census::tick() {
  const std::scoped_lock lock(taking_, mutex_);
  read_notes();
  start_tick();
}

void Census::start_tick() {
  const std::uint32_t ended = current_tick();
  if (tick_ends_.size() <= ended) tick_ends_.resize(ended + 1);
  tick_ends_[ended] = census_time();
  first_note_of_tick_ = next_note_;
  __atomic_store_n(&status_.census, ended % kLastTick + 1, __ATOMIC_RELAXED);
}

void Census::read_notes() {
  const Time now = census_time();
  for (const railyard_wait_note& shared : status_.notes) {
    const railyard_wait_note note = load_note(shared);
    if (note.number < first_note_of_tick_ || note.tick == 0 || note.first_tick >= tick_ends_.size()) continue;
    next_note_ = std::max(next_note_, note.number + 1);
    KernelEntry& entry = kernel_waits_[{note.block, note.thread, note.address}];
    if (note.number >= entry.note.number) entry = {note, tick_ends_[note.first_tick], now};
  }
  std::erase_if(kernel_waits_, [&](const auto& each) { return now - each.second.noted > kSlowestNote; });
}

std::optional<Census::Time> Census::overdue(Seconds timeout) {
  const std::lock_guard lock(mutex_);
  std::optional<Time> youngest;
  const auto consider = [&](Time since, Time until) {
    if (until - since >= timeout) youngest = std::max(youngest.value_or(since), since);
  };
  for (const auto& [who, entry] : kernel_waits_) consider(entry.since, entry.noted);
  for (const HostEntry& entry : host_waits_) {
    if (entry.waiters.numbers.kind != Waiters::Kind::kernels) consider(entry.since, census_time());
  }
  return youngest;
}

PeWaits Census::take(const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kPause{50};
  const std::lock_guard taking(taking_);
  std::unique_lock lock(mutex_);
  read_notes();
  start_tick();
  const Time asked = census_time();
  const auto is_fresh = [&](const auto& each) { return each.second.note.tick == current_tick(); };
  // Once the ring has overflowed, it is unknown who else waits.
  const auto have_all_spoken = [&] {
    return kernel_waits_.size() < RAILYARD_WAIT_NOTES && std::ranges::all_of(kernel_waits_, is_fresh);
  };
  // A wait that has ended says nothing more, and read_notes() forgets it in time.
  do {
    lock.unlock();
    std::this_thread::sleep_for(kPause);
    lock.lock();
    read_notes();
  } while (!have_all_spoken() && census_time() - asked < kSlowestNote && !stop.stop_requested());

  std::vector<Waiters> all;
  const auto add = [&](Waiters waiters, Time since) {
    waiters.numbers.seconds = Seconds(census_time() - since).count();
    all.push_back(std::move(waiters));
  };
  for (const auto& each : kernel_waits_) {
    if (is_fresh(each)) add(waiters_in(each.second.note), each.second.since);
  }
  PeWaits waits{.held = held_locks()};
  if (const std::uint64_t notes = next_note_ - first_note_of_tick_;
      notes > std::max<std::size_t>(RAILYARD_WAIT_NOTES, all.size()))
    waits.unlisted = notes - all.size();
  // Looking a caller up takes the loader's lock, which a waiting thread may hold.
  const std::list<HostEntry> host_waits = host_waits_;
  lock.unlock();
  for (const HostEntry& entry : host_waits) {
    add(entry.waiters, entry.since);
    all.back().site = entry.site.text();
    if (entry.offset) allocations_.name(*entry.offset, all.back());
  }
  std::ranges::stable_sort(all, {}, &Waiters::likeness);
  for (Waiters& each : all) {
    const bool is_like = !waits.waiters.empty() && waits.waiters.back().likeness() == each.likeness();
    is_like ? waits.waiters.back().add(each) : waits.waiters.push_back(std::move(each));
  }
  return waits;
}

Waiters Census::waiters_in(const railyard_wait_note& note) const {
  const std::uint64_t offset = note.address - reinterpret_cast<std::uintptr_t>(heap_.data());
  const auto form = std::bit_cast<railyard_word_form>(note.detail);
  Waiters waiters{.numbers = {.first = {note.block, note.thread}, .last = {note.block, note.thread}}};
  if (note.kind <= RAILYARD_WAIT_LOCK) allocations_.name(offset, waiters);
  switch (note.kind) {
    case RAILYARD_WAIT_WORD:
      waiters.call = "wait_until";
      waiters.state = wanted_of_word(form, note.wanted, note.seen);
      break;
    case RAILYARD_WAIT_WORDS: {
      std::function<std::uint64_t(std::size_t)> load;
      if (!heap_is_on_gpu_ && offset < heap_.size() && form.width != 0 && form.width <= sizeof(std::uint64_t) &&
          note.seen <= (heap_.size() - offset) / form.width) {
        load = [&](std::size_t index) {
          std::uint64_t word = 0;
          load_shared(&word, &heap_[offset + index * form.width], form.width);
          return word;
        };
      }
      waiters.call = name_of_watch(form.quantifier);
      waiters.state = wanted_of_words(form, note.wanted, note.seen, load);
      break;
    }
    case RAILYARD_WAIT_LOCK:
      waiters.call = "lock";
      waiters.numbers.kind = Waiters::Kind::lock;
      waiters.numbers.key = static_cast<std::uint32_t>(offset);
      break;
    case RAILYARD_WAIT_COLLECTIVE: {
      const auto slot = static_cast<unsigned>((offset - offset_of_slot(0)) / sizeof(detail::TeamSlot));
      const auto kind = static_cast<detail::Collective>(note.wanted % (1U << detail::kKindBits));
      waiters.call = name_of(std::min(kind, detail::Collective::reduce_scatter));
      waiters.members = members_of_team(team_in_slot_(slot).data());
      if (!waiters.members.empty()) waiters.numbers.kind = Waiters::Kind::collective;
      waiters.numbers.key = slot;
      break;
    }
    default:
      waiters.call = "a collective of the whole grid";
      waiters.state =
          fmt::format("{} of the grid's {} blocks have reached it; all must call it, and be resident at once",
                      note.seen, note.wanted);
  }
  return waiters;
}

std::vector<PeWaits::HeldLock> Census::held_locks() const {
  std::vector<PeWaits::HeldLock> held;
  for (const std::uint64_t& shared : status_.lock_holders) {
    const std::uint64_t word = __atomic_load_n(&shared, __ATOMIC_RELAXED);
    const std::uint64_t offset = (word >> 32) - reinterpret_cast<std::uintptr_t>(heap_.data());
    if (word != 0) held.push_back({static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(word)});
  }
  return held;
}

void HostWait::note(HostAwaited awaited) {
  tick_ = census_.current_tick();
  CallSite site = entry_                                   ? CallSite()
                  : awaited.kind == Waiters::Kind::kernels ? CallSite::here_if_cheap()
                                                           : CallSite::here();
  const std::lock_guard lock(census_.mutex_);
  if (!entry_) {
    Waiters waiters{.numbers = {.kind = awaited.kind, .on_host = true}, .call = awaited.call};
    if (awaited.kind == Waiters::Kind::lock) waiters.numbers.key = static_cast<std::uint32_t>(awaited.offset.value());
    if (awaited.team != nullptr) {
      waiters.numbers.key = awaited.team->slot;
      waiters.members = members_of_team(*awaited.team);
    }
    entry_ = census_.host_waits_.insert(census_.host_waits_.end(),
                                        {std::move(waiters), census_time(), awaited.offset, std::move(site)});
  }
  (*entry_)->waiters.state = std::move(awaited.state);
}

void HostWait::end() {
  const std::lock_guard lock(census_.mutex_);
  census_.host_waits_.erase(*entry_);
}

}  // namespace railyard
