// Defines every row of shmem_calls.h under its pshmem_ name. The shmem_ name is a weak alias, which a profiling tool
// can replace.

#include "api/openshmem/layer.hpp"

#pragma GCC diagnostic ignored "-Wunused-parameter"  // hints and work arrays

#define DEFINE_IN(context, R, name, parameters, ...)                          \
  R p##name parameters try {                                                  \
    [[maybe_unused]] const detail::HostCalls<OpenShmem> core(#name, context); \
    return static_cast<R>(__VA_ARGS__);                                       \
  } catch (...) {                                                             \
    detail::die(#name, OpenShmem::kPrefix);                                   \
  }                                                                           \
  R name parameters __attribute__((weak, alias("p" #name)));

#define DEFINE(R, N, call, parameters, arguments, ...) \
  DEFINE_IN(detail::ApiContext{}, R, shmem##N##call, parameters, __VA_ARGS__)

#define DEFINE_CTX(R, N, call, parameters, arguments, ...)                                                    \
  DEFINE(R, N, call, parameters, arguments, __VA_ARGS__)                                                      \
  DEFINE_IN(OpenShmem::context_of(ctx), R, shmem_ctx##N##call, (shmem_ctx_t ctx, RAILYARD_UNWRAP parameters), \
            __VA_ARGS__)

namespace railyard::openshmem {
namespace {

/// The `num_contexts` that each team was created with, by slot. It is only given back by shmem_team_get_config.
std::array<int, detail::kTeamSlots> context_hints;

struct NewTeam {
  const shmem_team_config_t* config;
  long config_mask;
  const shmem_team_t* handle;
};

/// Notes the configurations after a split, and passes its status on.
int keep_configs(int status, std::initializer_list<NewTeam> teams) {
  for (const auto& [config, mask, handle] : teams) {
    if (*handle == SHMEM_TEAM_INVALID) continue;
    const bool has_hint = config != nullptr && (mask & SHMEM_TEAM_NUM_CONTEXTS) != 0;
    context_hints.at(detail::slot_numbered(OpenShmem::team_number(*handle))) = has_hint ? config->num_contexts : 0;
  }
  return status;
}

int read_config(const Team& team, long mask, shmem_team_config_t* config) {
  if (!team || (mask & ~SHMEM_TEAM_NUM_CONTEXTS) != 0 || (mask != 0 && config == nullptr)) return -1;
  if (mask != 0) config->num_contexts = context_hints.at(team.data().slot);
  return 0;
}

shmem_ctx_t not_default(shmem_ctx_t context) {
  if (context == SHMEM_CTX_DEFAULT) fail(ErrorKind::usage, "PE {}: the default context cannot be destroyed", my_pe());
  return context;
}

void* pointer_on(const Team& team, const void* pointer, int pe) {
  const int target = team.world_pe(pe);
  if (target < 0 || !is_symmetric(pointer)) return nullptr;
  return const_cast<void*>(target == my_pe() ? pointer : ptr(OpenShmem::symmetric(pointer), target));
}

void give(int* to, int value) {
  if (to != nullptr) *to = value;
}

std::uint64_t* lock_word(long* lock) { return reinterpret_cast<std::uint64_t*>(OpenShmem::symmetric(lock)); }

}  // namespace

extern "C" {
#pragma GCC visibility push(default)

RAILYARD_SHMEM_ALL(DEFINE)

void start_pes(int /*npes*/) {
  shmem_init();
  finish_when_exiting();
}
int _my_pe() { return shmem_my_pe(); }
int _num_pes() { return shmem_n_pes(); }
void* shmalloc(size_t size) { return shmem_malloc(size); }
void* shmemalign(size_t alignment, size_t size) { return shmem_align(alignment, size); }
void* shrealloc(void* ptr, size_t size) { return shmem_realloc(ptr, size); }
void shfree(void* ptr) { shmem_free(ptr); }

void pshmem_global_exit(int status) { Job::exit_all(status); }
void shmem_global_exit(int status) __attribute__((weak, alias("pshmem_global_exit"), noreturn));

#pragma GCC visibility pop
}
}  // namespace railyard::openshmem
