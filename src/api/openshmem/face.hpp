#pragma once

// What the rows of shmem_calls.h call: OpenSHMEM's arguments, turned into the native API's.

#define RAILYARD_SHMEM_NO_INLINE
#include <shmem.h>

#include <cstring>
#include <railyard/collectives.hpp>
#include <railyard/detail/face_support.hpp>

namespace railyard::openshmem {

using detail::Collective;
using detail::combine;
using detail::die;

/// A variable of the program, as the heap holds it. Any other address stays as it is.
template <class T>
T* symmetric(T* pointer) {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  const bool is_global = address - railyard_shmem_map.image < railyard_shmem_map.image_size;
  return is_global ? reinterpret_cast<T*>(address + railyard_shmem_map.image_shift) : pointer;
}

// lifetime.cpp

void start();
void finish();
void finish_when_exiting();
[[noreturn]] void exit_all(int status);
void* allocate(std::size_t bytes, std::size_t alignment);
void* allocate_zeroed(std::size_t count, std::size_t bytes);
void* reallocate(void* pointer, std::size_t bytes);
bool is_symmetric(const void* pointer);

// handles.cpp

struct NewTeam {
  const shmem_team_config_t* config;
  long config_mask;
  shmem_team_t* handle;
};

Team team_of(shmem_team_t team);
shmem_team_t team_of(shmem_ctx_t context);
int world_pe(shmem_ctx_t context, int pe);
int split_strided(shmem_team_t parent, int start, int stride, int size, NewTeam team);
int split_grid(shmem_team_t parent, int row_length, NewTeam row, NewTeam column);
int read_config(shmem_team_t team, long mask, shmem_team_config_t* config);
void destroy_team(shmem_team_t team);
int create_context(shmem_team_t team, shmem_ctx_t* context);
void destroy_context(shmem_ctx_t context);
void forget_contexts();
void* pointer_on(shmem_team_t team, const void* pointer, int pe);

// arguments.cpp

void put(void* to, const void* from, std::size_t count, std::size_t width, int pe, bool blocking);
void get(void* to, const void* from, std::size_t count, std::size_t width, int pe, bool blocking);
void put_signal(void* to, const void* from, std::size_t count, std::size_t width, std::uint64_t* word,
                std::uint64_t value, int op, int pe, bool blocking);
void iput(void* to, const void* from, std::ptrdiff_t to_stride, std::ptrdiff_t from_stride, std::size_t count,
          std::size_t width, int pe);
void iget(void* to, const void* from, std::ptrdiff_t to_stride, std::ptrdiff_t from_stride, std::size_t count,
          std::size_t width, int pe);
std::uint64_t apply(const void* word, detail::WordUpdate update, int pe, bool fetch);
Compare comparison(int code);
int on_team(shmem_team_t team, const detail::CollectiveCall& call, detail::Combine reduction = nullptr);
void on_set(int start, int log_stride, int size, const detail::CollectiveCall& call,
            detail::Combine reduction = nullptr);

inline void give(int* to, int value) {
  if (to != nullptr) *to = value;
}

inline std::uint64_t* lock_word(long* lock) { return reinterpret_cast<std::uint64_t*>(symmetric(lock)); }

template <class T>
void p(T* to, T value, int pe) {
  put(to, &value, 1, sizeof value, pe, true);
}

template <class T>
T g(const T* from, int pe) {
  T value{};
  get(&value, from, 1, sizeof value, pe, true);
  return value;
}

template <class T>
void update(T* word, Atomic op, detail::Given<T> value, int pe) {
  apply(word, detail::update_of(op, value), pe, false);
}

template <class T>
T fetch_update(T* word, Atomic op, detail::Given<T> value, int pe) {
  return detail::from_word<T>(apply(word, detail::update_of(op, value), pe, true));
}

template <class T>
T swap_if(T* word, T expected, T desired, int pe) {
  return detail::from_word<T>(apply(word, detail::compare_swap_of(expected, desired), pe, true));
}

template <class T>
T load(const T* word, int pe) {
  return detail::from_word<T>(apply(word, detail::load_of<T>(), pe, true));
}

template <class T>
T await(const T* word, int code, T reference) {
  return wait_until(symmetric(word), comparison(code), reference);
}

template <class T>
bool holds(const T* word, int code, T reference) {
  return test(symmetric(word), comparison(code), reference);
}

template <class T>
Watch<T> watch(const T* words, std::size_t count, const int* ignored, int code, T reference, const T* references) {
  return {symmetric(words), count, comparison(code), reference, references, ignored};
}

}  // namespace railyard::openshmem
