#include "runtime/multicast.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/log.hpp"

namespace railyard {

Multicast start_multicast(Bootstrap& bootstrap, const std::vector<int>& islands, const HeapMemory& heap,
                          bool is_wanted) {
  const int me = bootstrap.rank();
  const auto members = static_cast<int>(std::ranges::count(islands, islands[me]));
  bool goes_on = is_wanted && heap.spans_machines() && members > 1;
  bool is_wanted_anywhere = false;
  // The driver makes a later step wait for ever for a member that has failed an earlier one. An empty reply says so.
  const auto step = [&](const auto& work) {
    std::string reply;
    try {
      if (goes_on) reply = '+' + work();
    } catch (const Error& error) {
      log(LogLevel::info, fmt::format("reductions do without NVLink multicast, since {}", error.what()));
    }
    const std::vector<std::string> replies = bootstrap.all_gather(reply);
    for (int pe = 0; pe < bootstrap.size(); ++pe) {
      goes_on &= islands[pe] != islands[me] || !replies[pe].empty();
      is_wanted_anywhere |= !replies[pe].empty();
    }
    return goes_on ? replies[islands[me]].substr(1) : "";
  };

  std::shared_ptr<MulticastGroup> group;
  const std::string handle = step([&] {
    if (islands[me] != me) return std::string();
    group = heap.make_multicast_group(members);
    return group->export_handle();
  });
  if (!is_wanted_anywhere) return {};
  step([&] {
    if (!group) group = heap.open_multicast_group(handle);
    group->join();
    return std::string();
  });
  std::span<std::byte> mapping;
  step([&] {
    mapping = group->bind_and_map();
    return std::string();
  });
  if (!goes_on) return {};
  log(LogLevel::info, fmt::format("reductions among {} GPUs use NVLink multicast", members));
  return {{mapping.data(), mapping.size(), [group](std::byte*) mutable { group.reset(); }}, members};
}

}  // namespace railyard
