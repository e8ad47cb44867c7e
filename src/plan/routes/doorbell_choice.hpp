#pragma once

// Who rings a PE's NICs for its kernels, and how many send queues they get. Pure functions: the plan calls them with
// what a machine's description tells, and init with what the devices do.

#include <cstdint>

#include "base/settings.hpp"

namespace railyard {

/// The first three are those whose send queues kernels can write, in the order of railyard_nic_family.
enum class NicFamily : std::uint8_t { mlx5, bnxt_re, ionic, other, unknown };

/// udev may have renamed a device, so a name may not tell.
NicFamily family_of_name(std::string_view nic);
NicFamily family_of_vendor(std::uint32_t vendor_id);

struct DoorbellChoice {
  Doorbell ringer = Doorbell::proxy;  ///< gpu, cpu or proxy. Unless it is forced, init may fall back to a later one.
  std::string why;
  std::string remedy;  ///< For a ringer that is not the best, if there is one.

  std::string explanation() const { return remedy.empty() ? why : why + "; " + remedy; }
};

constexpr bool forces_kernels_to_post(Doorbell setting) { return setting == Doorbell::gpu || setting == Doorbell::cpu; }

struct DoorbellFacts {
  std::string nic;  ///< The PE's main one, or empty if it has none that verbs drives.
  NicFamily family = NicFamily::other;
  bool reaches_heap = true;
};

/// The answer may be the proxy although a setting forces another: see require_as_forced().
DoorbellChoice choose_doorbell(const DoorbellFacts& facts, const Settings& settings);

/// Throws an error that gives the choice's reason and remedy, if RAILYARD_DOORBELL forces another ringer.
void require_as_forced(const DoorbellChoice& choice, const Settings& settings);

struct SendQueueSizes {
  unsigned count = 0;       ///< In all. Peers for which none are left take the proxy.
  unsigned block_bits = 0;  ///< A peer has 2 to this power on each rail.
  unsigned depth = 0;
};

/// `rails` is the sum over all peers.
SendQueueSizes size_send_queues(std::size_t rails, unsigned least_depth, const Settings& settings);

}  // namespace railyard
