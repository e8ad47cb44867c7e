#pragma once

// Teams, and the collectives of host threads. Different teams may be in collectives at the same time.

#include <railyard/detail/entry_points.hpp>

namespace railyard {

RAILYARD_API Team world();

/// The PEs that all map each other's heaps, this one among them.
RAILYARD_API Team shared_team();

/// Collective over `parent`: its members start, start + stride and so on. The stride may be negative.
RAILYARD_API Team split(const Team& parent, int start, int stride, int size);

struct Axes {
  Team row;
  Team column;
};

/// Collective over `parent`, whose members it lays out in rows of that length. The last row may be short.
RAILYARD_API Axes split_2d(const Team& parent, int row_length);

/// Each member destroys a team once it has left the team's last collective. No team is ignored.
RAILYARD_API void destroy(const Team& team);

/// A quiet(), then a sync().
inline void barrier(const Team& team) { detail::collective(team, {detail::Collective::barrier}); }

/// Returns once all members have called it. It completes only their stores to mapped heaps.
inline void sync(const Team& team) { detail::collective(team, {detail::Collective::sync}); }

template <class T>
void broadcast(const Team& team, T* to, const T* from, std::size_t count, int root) {
  detail::collective(team, {detail::Collective::broadcast, to, from, count, sizeof(T), root});
}

/// Lines up the members' sources, in their order. Each has a count of its own.
template <class T>
void collect(const Team& team, T* to, const T* from, std::size_t count) {
  detail::collective(team, {detail::Collective::collect, to, from, count, sizeof(T)});
}

/// The same, and faster, where all have one count.
template <class T>
void fcollect(const Team& team, T* to, const T* from, std::size_t count) {
  detail::collective(team, {detail::Collective::fcollect, to, from, count, sizeof(T)});
}

/// Block j of member i's source becomes block i of member j's destination. `count` is that of one block.
template <class T>
void all_to_all(const Team& team, T* to, const T* from, std::size_t count, Strides strides = {}) {
  detail::collective(team, {detail::Collective::all_to_all, to, from, count, sizeof(T), 0, false, strides});
}

template <class T>
void all_to_all(const Team& team, T* to, const T* from, const Shares& shares) {
  detail::collective(team, {detail::Collective::all_to_all_shares, to, from, 0, sizeof(T), 0, false, {}, shares});
}

/// Every member gets the same bits. `to` may be `from`.
template <class T, class Reduction>
void reduce(const Team& team, T* to, const T* from, std::size_t count, Reduction /*op*/) {
  detail::collective(team, {detail::Collective::reduce, to, from, count, sizeof(T)}, detail::combine<T, Reduction>);
}

/// Member i gets the reduction of block i of the sources. `count` is that of one block.
template <class T, class Reduction>
void reduce_scatter(const Team& team, T* to, const T* from, std::size_t count, Reduction /*op*/) {
  detail::collective(team, {detail::Collective::reduce_scatter, to, from, count, sizeof(T)},
                     detail::combine<T, Reduction>);
}

}  // namespace railyard
