#include "plan/routes/doorbell_choice.hpp"

#include <railyard/detail/abi.h>

#include <algorithm>
#include <bit>

#include "base/error.hpp"
#include "plan/job.hpp"

namespace railyard {

NicFamily family_of_name(std::string_view nic) {
  if (nic.starts_with("mlx5_")) return NicFamily::mlx5;
  if (nic.starts_with("bnxt_re")) return NicFamily::bnxt_re;
  if (nic.starts_with("ionic_")) return NicFamily::ionic;
  const auto names_it = [=](std::string_view driver) { return nic.starts_with(driver); };
  constexpr std::array kOthers{"mlx4_", "rxe", "irdma", "hfi1_", "qedr", "hns_", "erdma_", "mana_"};
  return std::ranges::any_of(kOthers, names_it) ? NicFamily::other : NicFamily::unknown;
}

NicFamily family_of_vendor(std::uint32_t vendor_id) {
  switch (vendor_id) {
    case 0x02c9: return NicFamily::mlx5;
    case 0x14e4: return NicFamily::bnxt_re;
    case 0x1dd8: return NicFamily::ionic;
    default: return NicFamily::other;
  }
}

DoorbellChoice choose_doorbell(const DoorbellFacts& facts, const Settings& settings) {
  const auto proxy = [](std::string why, std::string remedy = {}) {
    return DoorbellChoice{Doorbell::proxy, std::move(why), std::move(remedy)};
  };
  if (settings.doorbell == Doorbell::proxy) return proxy("RAILYARD_DOORBELL says so");
  if (facts.nic.empty()) return proxy("the PE has no NIC that verbs drives");
  if (facts.family == NicFamily::other) return proxy(facts.nic + " is no mlx5, bnxt_re or ionic NIC");
  if (settings.failover) {
    return proxy("only the proxy can repeat what a failed rail has lost", "RAILYARD_FAILOVER=0 lets kernels ring");
  }
  if (!facts.reaches_heap) {
    return proxy(facts.nic + " does not reach the GPU's memory", "turn GPUDirect RDMA on");
  }
  if (forces_kernels_to_post(settings.doorbell)) return {settings.doorbell, "RAILYARD_DOORBELL says so"};
  if (facts.family == NicFamily::unknown) {
    return proxy(fmt::format("the name {} does not tell the NIC's family, so init will ask the device", facts.nic));
  }
  if (facts.family != NicFamily::mlx5 && settings.doorbell == Doorbell::automatic) {
    return proxy(fmt::format("kernels have rung NICs like {} only in a simulation", facts.nic),
                 "RAILYARD_DOORBELL=any tries it");
  }
  return {Doorbell::gpu, fmt::format("kernels can write the send queues of {}", facts.nic)};
}

void require_as_forced(const DoorbellChoice& choice, const Settings& settings) {
  if (!forces_kernels_to_post(settings.doorbell) || choice.ringer == settings.doorbell) return;
  fail(ErrorKind::usage, "RAILYARD_DOORBELL is {}, but {}; {}set RAILYARD_DOORBELL=auto", to_string(settings.doorbell),
       choice.why, choice.remedy.empty() ? "" : choice.remedy + ", or ");
}

SendQueueSizes size_send_queues(std::size_t rails, unsigned least_depth, const Settings& settings) {
  constexpr std::size_t kRingsBytes = 64 << 20;
  constexpr std::size_t kEntryBytes = 64;
  // Several to a peer let blocks post side by side. With many peers they do so anyway, and each quiet looks at all.
  const unsigned usual = rails <= 32 ? 4 : rails <= 512 ? 2 : 1;
  SendQueueSizes sizes{.block_bits = std::bit_width<unsigned>(settings.qps_per_rail.value_or(usual)) - 1U};
  while (sizes.block_bits != 0 && rails << sizes.block_bits > RAILYARD_MOST_SEND_QUEUES) --sizes.block_bits;
  sizes.count = std::min<std::size_t>(rails << sizes.block_bits, RAILYARD_MOST_SEND_QUEUES);
  const std::size_t fitting = std::bit_floor(kRingsBytes / kEntryBytes / std::max(sizes.count, 1U));
  sizes.depth = std::max(settings.send_queue_depth.value_or(std::min<std::size_t>(fitting, 1024)), least_depth);
  return sizes;
}

DoorbellChoice Plan::doorbell(int pe) const {
  const JobPe& job_pe = job_->pe(pe);
  DoorbellFacts facts;
  if (!job_pe.rails.empty() && job_->settings.transports.verbs) {
    const NetPort& main = job_pe.host->port(job_pe.rails.front());
    if (main.nic->api == NicApi::verbs) {
      facts = {main.nic->name, family_of_name(main.nic->name),
               !job_pe.gpu || rail(pe, main.nic->name, main.port->number).gdr};
    }
  }
  return choose_doorbell(facts, job_->settings);
}

}  // namespace railyard
