#pragma once

#include "plan/job.hpp"

namespace railyard {

/// The RDMA candidates from one PE to another, best first: each end's own rails, then pairs on one rail. Ties are
/// broken in favour of `a`, so pass the lower PE first where both ends must agree.
std::vector<Candidate> rdma_candidates(const JobPe& a, const JobPe& b, const Settings& settings);

/// Up to `count` further pairs of ports for failover, which share as few ports as possible with those `taken`.
std::vector<RailPair> spare_rails(const JobPe& a, const JobPe& b, const Settings& settings,
                                  const std::vector<RailPair>& taken, std::size_t count);

/// Whether a setting forces the NICs or the GIDs. Falling back to TCP would then ignore it silently.
bool is_forced(const JobPe& a, const JobPe& b, const Settings& settings);

/// What to set in place of RAILYARD_CROSS_RAIL=0 where that leaves the rails with no peer.
constexpr std::string_view kIsolatedRailsHint =
    "if each port has its own subnet and reaches only its own rail, set RAILYARD_ISOLATED_RAILS=1 in place of "
    "RAILYARD_CROSS_RAIL=0";

/// Why there are no candidates.
std::string why_no_rdma(const JobPe& a, const JobPe& b, const Settings& settings);

}  // namespace railyard
