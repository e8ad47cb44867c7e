#pragma once

#include <railyard/detail/protocol.hpp>

namespace railyard {

/// Some of the job's PEs, numbered from 0, as one of them sees it. A plain value, which kernels take as an argument;
/// any thread may query it, with no communication. The default one is empty, which is what a PE gets from a split that
/// leaves it out.
class Team {
 public:
  Team() = default;
  RAILYARD_ANYWHERE explicit Team(const detail::TeamData& data) : data_(data) {}

  /// False for an empty team.
  RAILYARD_ANYWHERE explicit operator bool() const { return data_.size != 0; }

  /// This PE's number in the team, or -1 for an empty team.
  RAILYARD_ANYWHERE int my_pe() const { return *this ? data_.rank : -1; }

  /// The number of members, or -1 for an empty team.
  RAILYARD_ANYWHERE int n_pes() const { return *this ? data_.size : -1; }

  /// A member's number in the job, or -1 if there is no such member.
  RAILYARD_ANYWHERE int world_pe(int member) const {
    return member >= 0 && member < data_.size ? detail::pe_of_member(data_, member) : -1;
  }

  /// The number in this team of a PE of the job, or -1.
  RAILYARD_ANYWHERE int member(int world_pe) const {
    if (data_.list == nullptr && *this && world_pe >= 0) {
      const int steps = (world_pe - data_.start) / data_.stride;
      return this->world_pe(steps) == world_pe ? steps : -1;
    }
    int found = data_.size - 1;
    while (found >= 0 && detail::pe_of_member(data_, found) != world_pe) --found;
    return found;
  }

  /// The number in `other` of one of this team's members, or -1.
  RAILYARD_ANYWHERE int translate(int member, const Team& other) const { return other.member(world_pe(member)); }

  /// Not public API.
  RAILYARD_ANYWHERE const detail::TeamData& data() const { return data_; }

 private:
  detail::TeamData data_{};
};

// What a reduction may do. Any empty function object that is associative and commutative will do too.

#define RAILYARD_REDUCTION(Name, result)             \
  struct Name {                                      \
    template <class T>                               \
    RAILYARD_ANYWHERE T operator()(T a, T b) const { \
      return static_cast<T>(result);                 \
    }                                                \
  };
RAILYARD_REDUCTION(Sum, a + b)
RAILYARD_REDUCTION(Min, b < a ? b : a)
RAILYARD_REDUCTION(Max, a < b ? b : a)
RAILYARD_REDUCTION(BitAnd, (a & b))
RAILYARD_REDUCTION(BitOr, a | b)
RAILYARD_REDUCTION(BitXor, a ^ b)
#undef RAILYARD_REDUCTION

struct Product {
  template <class T>
  RAILYARD_ANYWHERE T operator()(T a, T b) const {
    // Two such operands would be promoted to int, whose product can overflow.
    if constexpr (std::is_same_v<T, std::uint16_t>) {
      return static_cast<T>(1U * a * b);
    } else {
      return static_cast<T>(a * b);
    }
  }
};

/// An all-to-all in which each pair has a size of its own. The arrays have an element for each member, count elements,
/// and are the caller's own. A member must make room for what the others send it.
struct Shares {
  const std::size_t* to_offsets;
  const std::size_t* from_offsets;
  const std::size_t* from_counts;
};

}  // namespace railyard
