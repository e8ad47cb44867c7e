#include "transport/fabric/fi_endpoint.hpp"

#include <netinet/in.h>
#include <rdma/fi_cm.h>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <random>

#include "base/error.hpp"
#include "transport/fabric/gpu_calls.hpp"
#include "transport/fabric/kallsyms_shortcut.hpp"

#define RAILYARD_FABRIC(function) library_.get<decltype(function)>(#function)

namespace railyard::fabric {
namespace {

// libfabric 2's tcp zeroes 1024 buffers of 16 KiB for each queue. They hold early tagged messages, which we never send.
// It reads the variable once, and setenv is unsafe among threads, so it is set as this library loads: before main,
// unless that is by dlopen.
[[maybe_unused]] const int kTcpBuffersAreSmall = setenv("FI_TCP_MAX_RX_SIZE", "512", 0);

/// Lets a call that makes an object through a pointer fill an owner.
template <class Owner, class Make>
int make_into(Owner& owner, Make make) {
  typename Owner::pointer made = nullptr;
  const int result = make(&made);
  if (result == 0) owner.reset(made);
  return result;
}

/// EFA adds a suffix to the device's name.
bool is_of_device(const fi_info& info, const std::string& device) {
  const std::string_view name = info.domain_attr->name;
  return name == device || name == device + "-rdm";
}

bool is_link_local(const fi_info& info) {
  return info.src_addr != nullptr && IN6_IS_ADDR_LINKLOCAL(&static_cast<const sockaddr_in6*>(info.src_addr)->sin6_addr);
}

const char* runtime_of(HeapGpu gpu) { return gpu.is_amd ? "ROCr" : "CUDA"; }

}  // namespace

FiEndpoint::FiEndpoint(const FabricChoice& choice, std::optional<HeapGpu> gpu)
    : library_("libfabric.so.1"), offers_(find_provider(choice, gpu.has_value())), chosen_(choose(choice)) {
  // Each operation names its own level of completion. EFA adds the default to that, and would acknowledge each packet.
  chosen_.tx_attr->op_flags &= ~(FI_DELIVERY_COMPLETE | FI_TRANSMIT_COMPLETE);
  fi_av_attr table{.type = FI_AV_TABLE};
  const bool is_rail = choice.role == FabricChoice::Role::rail;
  fi_cq_attr queue{.size = is_rail ? 0 : 2 * kQueueEntries, .format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_NONE};
  const auto open_fabric = RAILYARD_FABRIC(fi_fabric);
  check(make_into(fabric_, [&](auto made) { return open_fabric(chosen_.fabric_attr, made, nullptr); }),
        "open the fabric");
  check(make_into(domain_, [&](auto made) { return fi_domain(fabric_.get(), &chosen_, made, nullptr); }),
        "open the domain");
  check(make_into(peers_, [&](auto made) { return fi_av_open(domain_.get(), &table, made, nullptr); }),
        "open an address table");
  check(make_into(completions_, [&](auto made) { return fi_cq_open(domain_.get(), &queue, made, nullptr); }),
        "open a completion queue");
  check(make_into(endpoint_, [&](auto made) { return fi_endpoint(domain_.get(), &chosen_, made, nullptr); }),
        "open an endpoint");
  check(fi_ep_bind(get(), &peers_->fid, 0), "bind the address table");
  check(fi_ep_bind(get(), &completions_->fid, FI_TRANSMIT | FI_RECV), "bind the completion queue");
  if (is_rail) open_event_queue();
  if (gpu) prepare_for(*gpu);
  check(fi_enable(get()), "listen");
}

/// Below 1.18 EFA uses no RDMA on its older NICs. Above, libfabric fills longer structures than older headers declare.
std::uint32_t FiEndpoint::api_version() const {
  return RAILYARD_FABRIC(fi_version)() >= FI_VERSION(1, 18) ? FI_VERSION(1, 18) : FI_VERSION(1, 11);
}

/// Without one, EFA aborts the process on an error that belongs to no operation. Other providers take none.
void FiEndpoint::open_event_queue() {
  fi_eq_attr attributes{.wait_obj = FI_WAIT_NONE};
  if (make_into(events_, [&](auto made) { return fi_eq_open(fabric_.get(), &attributes, made, nullptr); }) == 0 &&
      fi_ep_bind(get(), &events_->fid, 0) != 0) {
    events_.reset();
  }
}

void FiEndpoint::prepare_for(HeapGpu gpu) {
  const std::optional<std::string> obstacle =
      (chosen_.caps & FI_HMEM) != 0
          ? forbid_gpu_calls(*endpoint_, gpu, api_version())
          : fmt::format("it offers no FI_HMEM; install a libfabric that is built with {}", runtime_of(gpu));
  if (!obstacle) return;
  fail(ErrorKind::system, "{} on {} cannot reach the memory of GPU {}: {}, or set RAILYARD_NET_GDR_LEVEL=LOC",
       chosen_.fabric_attr->prov_name, chosen_.domain_attr->name, gpu.ordinal, *obstacle);
}

std::optional<std::string> FiEndpoint::next_error() const {
  fi_eq_err_entry failed{};
  if (!events_ || fi_eq_readerr(events_.get(), &failed, 0) <= 0) return std::nullopt;
  return error_text(failed.err);
}

FiEndpoint::Info FiEndpoint::find_provider(const FabricChoice& choice, bool wants_gpu_memory) const {
  // Capabilities and orders, the best first.
  constexpr auto kWishes =
      std::to_array<std::pair<std::uint64_t, std::uint64_t>>({{FI_MSG | FI_RMA | FI_HMEM, FI_ORDER_SAS},
                                                              {FI_MSG | FI_RMA, FI_ORDER_SAS | FI_ORDER_SAW},
                                                              {FI_MSG | FI_RMA, FI_ORDER_SAS},
                                                              {FI_MSG, FI_ORDER_SAS}});
  const auto free_info = RAILYARD_FABRIC(fi_freeinfo);
  const KallsymsShortcut shortcut(library_);  // the first fi_getinfo starts all providers
  int result = -FI_ENODATA;
  for (const std::string& provider : choice.providers) {
    for (const auto& [caps, order] : kWishes) {
      if ((caps & FI_HMEM) != 0 && !wants_gpu_memory) continue;
      // A NIC may have to give up speed for an order, and a stream has it anyway.
      if ((order & FI_ORDER_SAW) != 0 && choice.role == FabricChoice::Role::rail) continue;
      const Info hints(RAILYARD_FABRIC(fi_dupinfo)(nullptr), free_info);
      if (!hints) throw std::bad_alloc();
      hints->caps = caps;
      hints->mode = FI_CONTEXT | FI_CONTEXT2;
      hints->ep_attr->type = FI_EP_RDM;
      hints->tx_attr->msg_order = hints->rx_attr->msg_order = order;
      if (choice.role != FabricChoice::Role::rail) hints->tx_attr->size = hints->rx_attr->size = kQueueEntries;
      // Saying so here has a provider that cannot do it offer nothing, rather than ignore the flag on each write.
      hints->tx_attr->op_flags = (caps & FI_RMA) != 0 ? FI_DELIVERY_COMPLETE : 0;
      // The proxy polls, so any mode of progress will do, and the provider chooses its fastest.
      hints->domain_attr->threading = FI_THREAD_DOMAIN;
      hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
      hints->domain_attr->mr_mode =
          FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT | FI_MR_HMEM;
      hints->fabric_attr->prov_name = strdup(provider.c_str());

      fi_info* found = nullptr;
      result = RAILYARD_FABRIC(fi_getinfo)(api_version(), nullptr, nullptr, 0, hints.get(), &found);
      if (result == 0) return {found, free_info};
    }
  }
  fail(ErrorKind::system,
       "libfabric offers no {} provider: {}; install one that has it, unset FI_PROVIDER, or check RAILYARD_PROVIDER",
       fmt::join(choice.providers, " or "), error_text(result));
}

fi_info& FiEndpoint::choose(const FabricChoice& choice) const {
  const std::string& device = choice.device;
  std::string names;
  for (const bool takes_ipv6 : {false, true}) {
    for (fi_info* info = offers_.get(); info != nullptr; info = info->next) {
      if (info->addr_format == FI_SOCKADDR_IN6 && (!takes_ipv6 || is_link_local(*info))) continue;
      const std::string name = info->domain_attr->name;
      if (device.empty() ? name != "lo" : is_of_device(*info, device)) return *info;
      if ((names + ' ').find(' ' + name + ' ') == std::string::npos) names += ' ' + name;
    }
  }
  const bool uses_sockets = offers_->addr_format == FI_SOCKADDR_IN || offers_->addr_format == FI_SOCKADDR_IN6;
  if (choice.role == FabricChoice::Role::stand_in && (!uses_sockets || offers_->nic != nullptr)) return *offers_;
  fail(ErrorKind::system, "libfabric's {} finds no address on {}; it has:{}; set RAILYARD_IFACE or RAILYARD_NICS",
       offers_->fabric_attr->prov_name, device.empty() ? "a device that leaves the machine" : device, names);
}

void* FiEndpoint::register_local(std::span<std::byte> memory) {
  if (!needs_local_keys()) return nullptr;
  return fi_mr_desc(add_region(memory, FI_SEND | FI_RECV | (has_rma() ? FI_READ | FI_WRITE : 0), std::nullopt));
}

Registration FiEndpoint::register_remote(std::span<std::byte> memory, std::optional<HeapGpu> gpu) {
  fid_mr* const region = add_region(memory, FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE, gpu);
  const std::uint64_t key = fi_mr_key(region);
  if (key == FI_KEY_NOTAVAIL) check(-FI_ENOKEY, "read a memory key");
  return {fi_mr_desc(region), key, has_mode(FI_MR_VIRT_ADDR) ? reinterpret_cast<std::uintptr_t>(memory.data()) : 0};
}

fid_mr* FiEndpoint::add_region(std::span<std::byte> memory, std::uint64_t access, std::optional<HeapGpu> gpu) {
  // Where the key is ours to choose, it is all that keeps an outsider from the heap.
  std::random_device random;
  const std::size_t key_bits = std::clamp<std::size_t>(8 * chosen_.domain_attr->mr_key_size, 8, 63);
  const iovec range{memory.data(), memory.size()};
  fi_mr_attr attributes{.mr_iov = &range,
                        .iov_count = 1,
                        .access = access,
                        .requested_key = std::uniform_int_distribution<std::uint64_t>()(random) >> (64 - key_bits),
                        .iface = FI_HMEM_SYSTEM};
  if (gpu) {
    attributes.iface = gpu->is_amd ? FI_HMEM_ROCR : FI_HMEM_CUDA;
    attributes.device.cuda = gpu->ordinal;  // `rocr`, which older headers lack, is the same int of this union
  }
  std::unique_ptr<fid_mr, Close> region;
  const int result = make_into(region, [&](auto made) { return fi_mr_regattr(domain_.get(), &attributes, 0, made); });
  if (result != 0) {
    fail(ErrorKind::system, "{}: cannot register {} KiB of memory: {}; {}", chosen_.domain_attr->name,
         memory.size() >> 10, error_text(result),
         gpu ? fmt::format("check that libfabric is built with {} and that GPUDirect RDMA works, or set "
                           "RAILYARD_NET_GDR_LEVEL=LOC",
                           runtime_of(*gpu))
             : "check the limit on locked memory (ulimit -l)");
  }
  if (!has_mode(FI_MR_ENDPOINT)) return regions_.emplace_back(std::move(region)).get();
  check(fi_mr_bind(region.get(), &endpoint_->fid, 0), "bind memory to the endpoint");
  check(fi_mr_enable(region.get()), "enable memory");
  return bound_regions_.emplace_back(std::move(region)).get();
}

std::string FiEndpoint::address() const {
  std::array<char, 256> name{};
  std::size_t size = name.size();
  check(fi_getname(&endpoint_->fid, name.data(), &size), "read the endpoint's address");
  return {name.data(), size};
}

fi_addr_t FiEndpoint::add_peer(std::string_view address) {
  const bool is_text = chosen_.addr_format == FI_ADDR_STR;
  if (!is_text && address.size() != this->address().size()) {
    fail(ErrorKind::system, "{} and a peer's interface have addresses of different families; set RAILYARD_IFACE",
         describe());
  }
  fi_addr_t peer = FI_ADDR_NOTAVAIL;
  const int inserted = fi_av_insert(peers_.get(), address.data(), 1, &peer, 0, nullptr);
  check(inserted == 0 ? -FI_EADDRNOTAVAIL : inserted, "add a peer's address");
  return peer;
}

std::string FiEndpoint::describe() const {
  return fmt::format("{} on {} ({})", chosen_.fabric_attr->prov_name, chosen_.domain_attr->name, to_text(address()));
}

std::string FiEndpoint::to_text(std::string_view address) const {
  std::array<char, 128> text{};
  std::size_t size = text.size();
  return fi_av_straddr(peers_.get(), address.data(), text.data(), &size);
}

std::string FiEndpoint::error_text(long code) const {
  return RAILYARD_FABRIC(fi_strerror)(static_cast<int>(std::abs(code)));
}

void FiEndpoint::check(long result, const char* action) const {
  if (result >= 0) return;
  fail(ErrorKind::system, "{} on {}: cannot {}: {}; check ulimit -n and RAILYARD_IFACE; FI_LOG_LEVEL=warn says more",
       chosen_.fabric_attr->prov_name, chosen_.domain_attr->name, action, error_text(result));
}

}  // namespace railyard::fabric
