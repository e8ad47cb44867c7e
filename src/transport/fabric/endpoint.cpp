#include "transport/fabric/endpoint.hpp"

#include <rdma/fi_cm.h>

#include <array>
#include <cstring>

#include "base/error.hpp"

#define RAILYARD_FABRIC(function) library_.get<decltype(function)>(#function)

namespace railyard::fabric {
namespace {

constexpr std::size_t kQueueEntries = 128;

/// Lets a call that makes an object through a pointer fill an owner.
template <class Owner, class Make>
int make_into(Owner& owner, Make make) {
  typename Owner::pointer made = nullptr;
  const int result = make(&made);
  if (result == 0) owner.reset(made);
  return result;
}

}  // namespace

Endpoint::Endpoint(const std::string& interface)
    : library_("libfabric.so.1"), providers_(find_providers()), chosen_(choose(interface)) {
  fi_av_attr table{.type = FI_AV_TABLE};
  fi_cq_attr queue{.size = 2 * kQueueEntries, .format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_NONE};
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
  check(fi_enable(get()), "listen");
}

Endpoint::Info Endpoint::find_providers() const {
  const auto free_info = RAILYARD_FABRIC(fi_freeinfo);
  const Info hints(RAILYARD_FABRIC(fi_dupinfo)(nullptr), free_info);
  if (!hints) throw std::bad_alloc();
  hints->caps = FI_MSG;
  hints->mode = FI_CONTEXT | FI_CONTEXT2;
  hints->ep_attr->type = FI_EP_RDM;
  hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
  hints->tx_attr->size = hints->rx_attr->size = kQueueEntries;
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->fabric_attr->prov_name = strdup("tcp");

  fi_info* found = nullptr;
  const int result = RAILYARD_FABRIC(fi_getinfo)(FI_VERSION(1, 11), nullptr, nullptr, 0, hints.get(), &found);
  if (result != 0) {
    fail(ErrorKind::system, "libfabric offers no tcp provider: {}; install one that has it, and unset FI_PROVIDER",
         error_text(result));
  }
  return {found, free_info};
}

fi_info& Endpoint::choose(const std::string& interface) const {
  std::string names;
  for (const std::uint32_t family : {FI_SOCKADDR_IN, FI_SOCKADDR_IN6}) {
    for (fi_info* info = providers_.get(); info != nullptr; info = info->next) {
      if (info->addr_format != family) continue;
      const std::string name = info->domain_attr->name;
      if (interface.empty() ? name != "lo" : name == interface) return *info;
      if ((names + ' ').find(' ' + name + ' ') == std::string::npos) names += ' ' + name;
    }
  }
  fail(ErrorKind::system, "TCP finds no address on {}; set RAILYARD_IFACE to one of:{}",
       interface.empty() ? "an interface that leaves the machine" : interface, names);
}

std::string Endpoint::address() const {
  std::array<char, FI_NAME_MAX> name{};
  std::size_t size = name.size();
  check(fi_getname(&endpoint_->fid, name.data(), &size), "read the endpoint's address");
  return {name.data(), size};
}

fi_addr_t Endpoint::add_peer(std::string_view address) {
  if (address.size() != this->address().size()) {
    fail(ErrorKind::system, "{} and a peer's interface have addresses of different families; set RAILYARD_IFACE",
         describe());
  }
  fi_addr_t peer = FI_ADDR_NOTAVAIL;
  const int inserted = fi_av_insert(peers_.get(), address.data(), 1, &peer, 0, nullptr);
  check(inserted == 0 ? -FI_EADDRNOTAVAIL : inserted, "add a peer's address");
  return peer;
}

std::string Endpoint::describe() const { return fmt::format("{} ({})", chosen_.domain_attr->name, to_text(address())); }

std::string Endpoint::to_text(std::string_view address) const {
  std::array<char, 128> text{};
  std::size_t size = text.size();
  return fi_av_straddr(peers_.get(), address.data(), text.data(), &size);
}

std::string Endpoint::error_text(long code) const {
  return RAILYARD_FABRIC(fi_strerror)(static_cast<int>(std::abs(code)));
}

void Endpoint::check(long result, const char* action) const {
  if (result >= 0) return;
  fail(ErrorKind::system, "TCP on {}: cannot {}: {}; check the interface and ulimit -n, or set RAILYARD_IFACE",
       chosen_.domain_attr->name, action, error_text(result));
}

}  // namespace railyard::fabric
