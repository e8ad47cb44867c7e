#pragma once

// Teams, and the collectives of host threads.
//
// On each member of the team exactly one thread makes a collective call, and all members make a team's calls in the
// same order. Different teams may be in collectives at the same time. Hosts pair with hosts, never with a kernel's
// call. `to` and `from` are symmetric and must not overlap, unless a call says so. On return the caller's `to` holds
// the result and its `from` may be reused. Only barrier() completes the caller's earlier puts.

#include <railyard/detail/entry_points.hpp>

namespace railyard {

/// The team of all PEs. Not collective.
RAILYARD_API Team world();

/// The PEs that all map each other's heaps, this one among them. Not collective.
RAILYARD_API Team shared_team();

/// Collective over `parent`: a team of its members start, start + stride and so on. The stride may be negative. The
/// other members get an empty team.
RAILYARD_API Team split(const Team& parent, int start, int stride, int size);

struct Axes {
  Team row;
  Team column;
};

/// Collective over `parent`, whose members it lays out in rows of that length. The last row may be short.
RAILYARD_API Axes split_2d(const Team& parent, int row_length);

/// Each member destroys a team once it has left the team's last collective. An empty team is ignored.
RAILYARD_API void destroy(const Team& team);

/// A quiet(), then a sync(): on return, all that the members started before it is visible.
inline void barrier(const Team& team) { detail::collective(team, {detail::Collective::barrier}); }

/// Returns once all members have called it. It completes their stores to mapped heaps, but not their puts over the
/// network.
inline void sync(const Team& team) { detail::collective(team, {detail::Collective::sync}); }

/// Copies `from` of member `root` to `to` on every member, the root included. `to` may be `from`.
template <class T>
void broadcast(const Team& team, T* to, const T* from, std::size_t count, int root) {
  detail::collective(team, {detail::Collective::broadcast, to, from, count, sizeof(T), root});
}

/// Concatenates the members' sources, in team order, into each `to`. Each member has a count of its own.
template <class T>
void collect(const Team& team, T* to, const T* from, std::size_t count) {
  detail::collective(team, {detail::Collective::collect, to, from, count, sizeof(T)});
}

/// As collect(), and faster, where all members have the same count.
template <class T>
void fcollect(const Team& team, T* to, const T* from, std::size_t count) {
  detail::collective(team, {detail::Collective::fcollect, to, from, count, sizeof(T)});
}

/// Block j of member i's source becomes block i of member j's destination. `count` is that of one block.
template <class T>
void all_to_all(const Team& team, T* to, const T* from, std::size_t count, Strides strides = {}) {
  detail::collective(team, {detail::Collective::all_to_all, to, from, count, sizeof(T), 0, false, strides});
}

/// As the all_to_all() above, with a size and a place for each pair of members.
template <class T>
void all_to_all(const Team& team, T* to, const T* from, const Shares& shares) {
  detail::collective(team, {detail::Collective::all_to_all_shares, to, from, 0, sizeof(T), 0, false, {}, shares});
}

/// Combines the members' sources element by element. Every member gets the same bits. `to` may be `from`.
template <class T, class Reduction>
void reduce(const Team& team, T* to, const T* from, std::size_t count, Reduction /*op*/) {
  detail::collective(team, {detail::Collective::reduce, to, from, count, sizeof(T)}, detail::combine<T, Reduction>());
}

/// Member i gets the reduction of block i of the sources. `count` is that of one block.
template <class T, class Reduction>
void reduce_scatter(const Team& team, T* to, const T* from, std::size_t count, Reduction /*op*/) {
  detail::collective(team, {detail::Collective::reduce_scatter, to, from, count, sizeof(T)},
                     detail::combine<T, Reduction>());
}

}  // namespace railyard
