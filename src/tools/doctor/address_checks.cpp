// Whether the rails' GIDs and MTUs fit each other.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "plan/routes/gids.hpp"
#include "tools/doctor/checks.hpp"

namespace railyard::doctor {
namespace {

constexpr int kLargestMtu = 4096;

std::vector<const NetPort*> verbs_rails(const CheckContext& context) {
  std::vector<const NetPort*> rails = context.rails;
  std::erase_if(rails, [](const NetPort* port) { return port->nic->api != NicApi::verbs; });
  return rails;
}

Finding missing_gid(const NetPort& port) {
  const bool has_any = best_gid(*port.port) != nullptr;
  return {"gid-missing",
          fmt::format("{} {}", port_name(port), has_any ? "has only link-local GIDs" : describe(Unusable::no_gid)),
          fmt::format("run `sudo ip address add ADDRESS/PREFIX dev {}`; a container needs that interface, as with "
                      "`--network host`",
                      interface_of(port))};
}

std::string mtu_remedy(const NetPort& port) {
  if (port.port->link == LinkLayer::infiniband) return "raise the MTU of its switch port and in the subnet manager";
  return fmt::format("allow large frames on its switch, then run `sudo ip link set {} mtu 4200`", interface_of(port));
}

}  // namespace

bool lacks_address(const NetPort& port) {
  const Gid* gid = best_gid(*port.port);
  return port.unusable == Unusable::no_gid || (gid != nullptr && is_link_local(*gid));
}

void check_gids(const CheckContext& context, Check& check) {
  for (const NetPort* port : context.faulty_ports) {
    if (port->unusable >= Unusable::no_gid && lacks_address(*port)) check.add(missing_gid(*port));
  }
  std::vector<const NetPort*> rails = verbs_rails(context);
  if (rails.empty()) return check.conclude(Status::skipped, "no verbs rail");
  const auto row_of = [&](const NetPort* port) { return preferred_gid(*port->port, context.settings()); };
  const std::size_t unlisted = std::erase_if(rails, [&](const NetPort* port) { return row_of(port) == nullptr; });
  if (rails.empty()) return check.conclude(Status::unknown, kNotRecorded);

  const auto label_of = [&](const NetPort* port) { return gid_label(*row_of(port)); };
  std::map<std::string_view, int> rails_with_label;
  for (const NetPort* port : rails) ++rails_with_label[label_of(port)];
  const NetPort* usual =
      std::ranges::max(rails, {}, [&](const NetPort* port) { return rails_with_label[label_of(port)]; });
  for (const NetPort* port : rails) {
    const std::optional<GidPair> pair = pair_gids(*port->port, *usual->port, context.settings());
    if (lacks_address(*port)) {
      check.add(missing_gid(*port));
    } else if (label_of(port) != label_of(usual) && !lacks_address(*usual) && (!pair || pair->link_local)) {
      check.add(
          {"gid-mismatch",
           fmt::format("{} has a {} GID, where {} has {}", port_name(*port), label_of(port), port_name(*usual),
                       label_of(usual)),
           context.settings().gid_index
               ? "run `unset RAILYARD_GID_INDEX`"
               : fmt::format("give it an address like the others' with `sudo ip address add ADDRESS/PREFIX dev {}`",
                             interface_of(*port))});
    }
  }
  check.conclude(unlisted == 0 ? Status::ok : Status::unknown,
                 fmt::format("{} on {} of {}", label_of(usual), rails_with_label[label_of(usual)],
                             counted(rails.size() + unlisted, "rail")));
}

void check_mtus(const CheckContext& context, Check& check) {
  const std::vector<const NetPort*> rails = verbs_rails(context);
  if (rails.empty()) return check.conclude(Status::skipped, "no verbs rail");
  const auto mtu_of = [](const NetPort* port) { return port->port->mtu; };
  const auto [least, most] = std::ranges::minmax(rails, {}, mtu_of);
  for (const NetPort* port : rails) {
    if (!mtu_of(port)) continue;
    const std::string has = fmt::format("{} has an MTU of {}", port_name(*port), *mtu_of(port));
    if (mtu_of(port) < mtu_of(most)) {
      check.add({"mtu-mismatch", fmt::format("{}, where {} has {}", has, port_name(*most), *mtu_of(most)),
                 mtu_remedy(*port)});
    } else if (*mtu_of(port) < kLargestMtu) {
      check.add({"mtu-small", fmt::format("{}, where RDMA allows {}", has, kLargestMtu), mtu_remedy(*port)});
    }
  }
  if (!mtu_of(least)) return check.conclude(Status::unknown, kNotRecorded);
  check.conclude(Status::ok, mtu_of(least) == mtu_of(most) ? fmt::format("{} on every rail", *mtu_of(most))
                                                           : fmt::format("{} to {}", *mtu_of(least), *mtu_of(most)));
}

}  // namespace railyard::doctor
