// Teams and contexts as opaque handles. A handle holds numbers and no address, so a stale or wild one is refused.

#include <array>
#include <atomic>
#include <cstdio>
#include <railyard/detail/team_number.hpp>

#include "api/openshmem/face.hpp"
#include "base/error.hpp"

namespace railyard::openshmem {
namespace {

/// A context holds no resources: all it does is name a team.
constexpr std::size_t kMostContexts = std::size_t{1} << 16;
constexpr std::uintptr_t kFirstContext = 2;
std::array<std::atomic<shmem_team_t>, kMostContexts> context_teams;
std::atomic<std::size_t> contexts_made = 0;

std::array<int, detail::kTeamSlots> context_hints;

shmem_team_t handle_of(const Team& team) { return reinterpret_cast<shmem_team_t>(detail::number_of(team.data())); }

void hand_over(const Team& team, NewTeam to) {
  *to.handle = handle_of(team);
  const bool has_hint = to.config != nullptr && (to.config_mask & SHMEM_TEAM_NUM_CONTEXTS) != 0;
  if (team) context_hints.at(team.data().slot) = has_hint ? to.config->num_contexts : 0;
}

/// A split reports failure by its result, and has no other way to say why.
template <class Split>
int attempt(shmem_team_t parent, Split split) {
  if (parent == SHMEM_TEAM_INVALID) return -1;
  try {
    split(team_of(parent));
    return 0;
  } catch (const Error& error) {
    detail::require_job("split");
    std::fprintf(stderr, "railyard: warning: %s\n", error.what());
    return -1;
  }
}

void forget_contexts_if(auto condition) {
  for (std::size_t index = 0; index < std::min<std::size_t>(contexts_made, kMostContexts); ++index) {
    if (condition(context_teams[index].load())) context_teams[index] = SHMEM_TEAM_INVALID;
  }
}

}  // namespace

Team team_of(shmem_team_t team) { return detail::team_numbered(reinterpret_cast<std::uintptr_t>(team)); }

shmem_team_t team_of(shmem_ctx_t context) {
  if (context == SHMEM_CTX_DEFAULT) return SHMEM_TEAM_WORLD;
  if (context == SHMEM_CTX_INVALID) return SHMEM_TEAM_INVALID;
  const std::uintptr_t index = reinterpret_cast<std::uintptr_t>(context) - kFirstContext;
  shmem_team_t team = index < kMostContexts ? context_teams[index].load() : SHMEM_TEAM_INVALID;
  if (team == SHMEM_TEAM_INVALID) {
    fail(ErrorKind::usage, "PE {}: the context or its team has been destroyed, or it never was one", my_pe());
  }
  return team;
}

int world_pe(shmem_ctx_t context, int pe) {
  shmem_team_t handle = team_of(context);
  if (handle == SHMEM_TEAM_WORLD) return pe;
  if (handle == SHMEM_TEAM_INVALID) fail(ErrorKind::usage, "PE {}: the context is SHMEM_CTX_INVALID", my_pe());
  return detail::pe_in_context(team_of(handle), pe);
}

int split_strided(shmem_team_t parent, int start, int stride, int size, NewTeam team) {
  hand_over({}, team);
  return attempt(parent, [&](const Team& whole) { hand_over(split(whole, start, stride, size), team); });
}

int split_grid(shmem_team_t parent, int row_length, NewTeam row, NewTeam column) {
  hand_over({}, row);
  hand_over({}, column);
  return attempt(parent, [&](const Team& whole) {
    const Axes axes = split_2d(whole, row_length);
    hand_over(axes.row, row);
    hand_over(axes.column, column);
  });
}

int read_config(shmem_team_t team, long mask, shmem_team_config_t* config) {
  const Team found = team_of(team);
  if (!found || (mask & ~SHMEM_TEAM_NUM_CONTEXTS) != 0 || (mask != 0 && config == nullptr)) return -1;
  if (mask != 0) config->num_contexts = context_hints.at(found.data().slot);
  return 0;
}

void destroy_team(shmem_team_t team) {
  if (team == SHMEM_TEAM_INVALID) return;
  quiet();
  destroy(team_of(team));
  forget_contexts_if([&](shmem_team_t owner) { return owner == team; });
}

int create_context(shmem_team_t team, shmem_ctx_t* context) {
  *context = SHMEM_CTX_INVALID;
  if (!team_of(team)) return -1;
  for (std::size_t tries = 0; tries < kMostContexts; ++tries) {
    const std::size_t index = contexts_made++ % kMostContexts;
    if (shmem_team_t none = SHMEM_TEAM_INVALID; context_teams[index].compare_exchange_strong(none, team)) {
      *context = reinterpret_cast<shmem_ctx_t>(index + kFirstContext);
      return 0;
    }
  }
  return -1;
}

void destroy_context(shmem_ctx_t context) {
  if (context == SHMEM_CTX_DEFAULT) fail(ErrorKind::usage, "PE {}: the default context cannot be destroyed", my_pe());
  if (team_of(context) == SHMEM_TEAM_INVALID) return;
  quiet();
  context_teams[reinterpret_cast<std::uintptr_t>(context) - kFirstContext] = SHMEM_TEAM_INVALID;
}

void forget_contexts() {
  forget_contexts_if([](shmem_team_t) { return true; });
}

void* pointer_on(shmem_team_t team, const void* pointer, int pe) {
  const int target = team_of(team).world_pe(pe);
  if (target < 0 || !is_symmetric(pointer)) return nullptr;
  return const_cast<void*>(target == my_pe() ? pointer : ptr(symmetric(pointer), target));
}

}  // namespace railyard::openshmem
