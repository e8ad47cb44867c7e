#pragma once

#include "base/error.hpp"
#include "bootstrap/bootstrap.hpp"

namespace railyard::test {

/// What one PE sends to another. The lengths differ, and some messages are empty.
inline std::string message(int from, int to, std::size_t scale) {
  return (from + to) % 3 == 2 ? "" : std::string(scale * (from + 1), '\0') + fmt::format("{}>{}", from, to);
}

/// Runs each collective once, and throws unless all that arrives is right.
inline void checked_exchange(Bootstrap& job, std::size_t scale = 1) {
  std::vector<std::string> outgoing;
  std::vector<std::string> incoming;
  std::vector<std::string> gathered;
  for (int pe = 0; pe < job.size(); ++pe) {
    outgoing.push_back(message(job.rank(), pe, scale));
    incoming.push_back(message(pe, job.rank(), scale));
    gathered.push_back(message(pe, 0, scale));
  }
  if (job.all_gather(outgoing[0]) != gathered) fail(ErrorKind::system, "all_gather is wrong");
  if (job.all_to_all(outgoing) != incoming) fail(ErrorKind::system, "all_to_all is wrong");
  job.barrier();
}

}  // namespace railyard::test
