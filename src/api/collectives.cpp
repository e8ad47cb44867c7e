// Teams and the host's collectives.

#include <railyard/collectives.hpp>
#include <railyard/detail/api/handles.hpp>

#include "api/current_job.hpp"
#include "base/error.hpp"

namespace railyard {
namespace {

using api::with_job;
using detail::bytes_of;
using detail::Collective;

void check_root(const detail::TeamData& team, const detail::CollectiveCall& call) {
  if (call.root < 0 || call.root >= team.size) {
    fail(ErrorKind::usage, "the root is {}, but the team has PEs 0 to {}", call.root, team.size - 1);
  }
}

/// The heap offset and the size of the range that strided elements lie in.
std::pair<std::uint64_t, std::size_t> checked_span(Runtime& job, const void* first, std::size_t elements,
                                                   std::ptrdiff_t stride, std::size_t width, const char* what) {
  const auto [lowest, bytes] = api::strided_range(elements, stride, width);
  return {job.heap().offset_of(detail::shifted(first, lowest), bytes, what), bytes};
}

/// What a member can know alone. The rest is checked as the data moves.
void check_arguments(Runtime& job, const detail::TeamData& team, const detail::CollectiveCall& call) {
  check_root(team, call);
  api::check_strides(call.strides);
  const Shares& shares = call.shares;
  if (call.kind == Collective::all_to_all_shares &&
      (shares.to_offsets == nullptr || shares.from_offsets == nullptr || shares.from_counts == nullptr)) {
    fail(ErrorKind::usage, "an array of offsets or counts is null");
  }
  if (call.count == 0) return;
  const bool is_exchange = call.kind == Collective::all_to_all;
  const auto elements = [&](bool has_a_block_for_each) {
    return bytes_of(call.count, has_a_block_for_each ? team.size : 1);
  };
  const auto [to, to_bytes] = checked_span(job, call.to, elements(is_exchange || call.kind == Collective::fcollect),
                                           call.strides.to, call.width, "the destination");
  const auto [from, from_bytes] =
      checked_span(job, call.from, elements(is_exchange || call.kind == Collective::reduce_scatter), call.strides.from,
                   call.width, "the source");
  const bool is_dense = call.strides.to == 1 && call.strides.from == 1;
  const bool works_in_place = call.kind == Collective::reduce || call.kind == Collective::broadcast || team.size == 1;
  if (!is_dense || to >= from + from_bytes || from >= to + to_bytes || (works_in_place && to == from)) return;
  if (to == from) fail(ErrorKind::usage, "the source and the destination overlap; give it separate buffers");
  // Test suites run one buffer into the next, and look only at the call's result.
  static std::atomic<bool> warned = false;
  if (warned.exchange(true)) return;
  log(LogLevel::warning, fmt::format("{}: the source and the destination overlap, so the result is undefined; check "
                                     "that each is large enough",
                                     name_of(call.kind)));
}

Team team_in_slot(unsigned slot) {
  return with_job("team", [&](Runtime& job) { return job.teams().in_slot(slot); });
}

}  // namespace

Team world() { return team_in_slot(detail::kWorldSlot); }
Team shared_team() { return team_in_slot(detail::kSharedSlot); }

Team detail::team_numbered(std::uintptr_t number) {
  if (number == kNoTeam) return {};
  const Team found = team_in_slot(slot_numbered(number));
  if (number_of(found.data()) == number) return found;
  fail(ErrorKind::usage, "PE {}: the team has been destroyed, or never was one", my_pe());
}

int detail::pe_in_context(const Team& team, int member) {
  if (const int pe = team.world_pe(member); pe >= 0) return pe;
  fail(ErrorKind::usage, "PE {}: PE {} is out of range; the context's team has PEs 0 to {}", my_pe(), member,
       team.n_pes() - 1);
}

Team detail::active_set(int start, int log_stride, int size) {
  const int stride = size == 1 ? 1 : log_stride >= 0 && log_stride < 31 ? 1 << log_stride : 0;
  return with_job("active set", [&](Runtime& job) { return job.teams().pe_set(start, stride, size); });
}

Team split(const Team& parent, int start, int stride, int size) {
  return with_job("split", [&](Runtime& job) {
    job.teams().check(parent);
    const std::int64_t last = start + std::int64_t{stride} * (std::int64_t{size} - 1);
    if (size < 1 || (stride == 0 && size > 1) || std::min<std::int64_t>(start, last) < 0 ||
        std::max<std::int64_t>(start, last) >= parent.n_pes()) {
      fail(ErrorKind::usage, "{} PEs from PE {} with a stride of {} are not distinct members of a team of {}", size,
           start, stride, parent.n_pes());
    }
    return job.teams().split(parent.data(), {start, stride, size}, {start, stride, size});
  });
}

Axes split_2d(const Team& parent, int row_length) {
  return with_job("split_2d", [&](Runtime& job) {
    job.teams().check(parent);
    if (row_length < 1) fail(ErrorKind::usage, "the row length is {}; it must be 1 or more", row_length);
    const int pes = parent.n_pes();
    const int length = std::min(row_length, pes);
    const int x = parent.my_pe() % length;
    const int first = parent.my_pe() - x;
    const Team row = job.teams().split(parent.data(), {first, 1, std::min(length, pes - first)}, {length});
    try {
      return Axes{row, job.teams().split(parent.data(), {x, length, (pes - 1 - x) / length + 1}, {length})};
    } catch (const Error&) {
      job.teams().destroy(row.data());
      throw;
    }
  });
}

void destroy(const Team& team) {
  with_job("destroy", [&](Runtime& job) {
    if (!team) return;
    job.teams().check(team);
    job.teams().destroy(team.data());
  });
}

void detail::collective(const Team& team, const CollectiveCall& call, Combine combine) {
  with_job(name_of(call.kind), [&](Runtime& job) {
    job.teams().check(team);
    check_arguments(job, team.data(), call);
    job.teams().run(team.data(), call, combine);
  });
}

void detail::collective_in_any_memory(const Team& team, const CollectiveCall& call, Combine combine) {
  const SymmetricHeap& heap = api::job_for(name_of(call.kind)).heap();
  const bool can_be_staged = (call.kind == Collective::broadcast || call.kind == Collective::reduce) &&
                             call.to != nullptr && call.from != nullptr && call.count <= INT32_MAX;
  if (!can_be_staged || (heap.contains(call.to) && heap.contains(call.from))) return collective(team, call, combine);
  with_job(name_of(call.kind), [&](Runtime& job) {
    job.teams().check(team);
    check_root(team.data(), call);
    job.teams().run_staged(team.data(), call, combine);
  });
}

void detail::enqueue(const Team& team, const CollectiveCall& call, Arithmetic arithmetic, NativeStream stream) {
  with_job(name_of(call.kind), [&](Runtime& job) {
    job.teams().check(team);
    check_arguments(job, team.data(), call);
    launch_stream_collective(job.handle_for_kernels(), team.data(), call, arithmetic, stream);
  });
}

}  // namespace railyard
