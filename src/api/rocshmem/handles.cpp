// Teams and contexts.

#include <array>
#include <railyard/collectives.hpp>
#include <railyard/detail/team_number.hpp>

#include "api/rocshmem/face.hpp"

namespace railyard::roc::host {
namespace {

/// The host's contexts have numbers of their own, only so that the use of a destroyed one is refused.
constexpr std::size_t kFirstOfHost = kKernelsContext - kDefaultContext + 1;
std::array<std::atomic<bool>, kContextNumbers> context_lives;
std::atomic<std::size_t> contexts_made = 0;

TeamHandle handle_of(const Team& team) { return reinterpret_cast<TeamHandle>(detail::number_of(team.data())); }

Team find_team(TeamHandle team) { return detail::team_numbered(reinterpret_cast<std::uintptr_t>(team)); }

template <class Split>
int attempt(Call call, TeamHandle parent, Split split) {
  return guarded(call, [&]() -> int {
    if (parent == nullptr) return rocshmem::ROCSHMEM_ERROR;
    try {
      split(find_team(parent));
      return rocshmem::ROCSHMEM_SUCCESS;
    } catch (const Error& error) {
      detail::require_job("split");
      return refuse(call, error.what());
    }
  });
}

}  // namespace

void check(Context context) {
  const std::uintptr_t index = index_of(context);
  if (index < kFirstOfHost || (index < kContextNumbers && context_lives[index])) return;
  fail(ErrorKind::usage, "PE {}: the context has been destroyed, or never was one", railyard::my_pe());
}

int world_pe(Context context, int pe) {
  check(context);
  return context.team_opaque == nullptr ? pe : detail::pe_in_context(find_team(team_handle_of(context)), pe);
}

Team checked_team(Context context, TeamHandle team) {
  check(context);
  return find_team(team);
}

Team team_of(Call call, TeamHandle team) {
  return guarded(call, [&] { return find_team(team); });
}

Team team_of(Call call, Context context) {
  return guarded(call, [&] { return checked_team(context, team_handle_of(context)); });
}

int create_context(Call call, Context* context) {
  *context = {};
  guarded(call, [] { detail::require_job("context"); });
  for (std::size_t tries = 0; tries < kContextNumbers; ++tries) {
    const std::size_t index = contexts_made++ % kContextNumbers;
    if (index < kFirstOfHost || context_lives[index].exchange(true)) continue;
    context->ctx_opaque = reinterpret_cast<void*>(kDefaultContext + index);
    return rocshmem::ROCSHMEM_SUCCESS;
  }
  return refuse(call, fmt::format("{} contexts live; destroy some", kContextNumbers - kFirstOfHost));
}

void destroy_context(Call call, Context context) {
  if (context == Context{}) return;
  quiet(call, context);
  context_lives[index_of(context)] = false;
}

void forget_contexts() {
  for (std::size_t index = 0; index < std::min<std::size_t>(contexts_made, kContextNumbers); ++index) {
    context_lives[index] = false;
  }
}

int split(Call call, TeamHandle parent, int start, int stride, int size, TeamHandle* team) {
  *team = nullptr;
  return attempt(call, parent,
                 [&](const Team& whole) { *team = handle_of(railyard::split(whole, start, stride, size)); });
}

int split_2d(Call call, TeamHandle parent, int row_length, TeamHandle* row, TeamHandle* column) {
  *row = *column = nullptr;
  return attempt(call, parent, [&](const Team& whole) {
    const Axes axes = railyard::split_2d(whole, row_length);
    *row = handle_of(axes.row);
    *column = handle_of(axes.column);
  });
}

void destroy_team(Call call, TeamHandle team) {
  if (team == rocshmem::ROCSHMEM_TEAM_WORLD || team == rocshmem::ROCSHMEM_TEAM_SHARED) return;
  guarded(call, [&] { destroy(find_team(team)); });
}

}  // namespace railyard::roc::host
