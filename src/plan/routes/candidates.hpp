#pragma once

#include "plan/job.hpp"

namespace railyard {

/// The ways by RDMA from one PE to another, the best first: each end's own rails, then a pair in one subnet. Ties
/// go to the first PE, so callers that need both ends to agree pass the lower PE first.
std::vector<Candidate> rdma_candidates(const JobPe& a, const JobPe& b, const Settings& settings);

/// Up to `count` pairs of ports beside those `taken`, sharing as few ports with them as can be.
std::vector<RailPair> spare_rails(const JobPe& a, const JobPe& b, const Settings& settings, std::vector<RailPair> taken,
                                  std::size_t count);

/// A setting forces the NICs or the GIDs, which falling back to TCP would quietly ignore.
bool is_forced(const JobPe& a, const JobPe& b, const Settings& settings);

/// Why there are no candidates.
std::string why_no_rdma(const JobPe& a, const JobPe& b, const Settings& settings);

}  // namespace railyard
