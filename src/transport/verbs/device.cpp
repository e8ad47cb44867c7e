#include "transport/verbs/device.hpp"

#include <endian.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "base/error.hpp"

namespace railyard::verbs {
namespace {

std::string remedy_for(int code) {
  rlimit locked{};
  const bool limited = getrlimit(RLIMIT_MEMLOCK, &locked) == 0 && locked.rlim_cur != RLIM_INFINITY;
  if (code == ENOMEM && limited) {
    return fmt::format("the limit on locked memory is {} KiB: raise it (ulimit -l unlimited)", locked.rlim_cur >> 10);
  }
  if (code == EACCES || code == EPERM || code == ENOENT) return "give this user access to /dev/infiniband";
  return "see the kernel's log, or leave the NIC out with RAILYARD_NICS";
}

}  // namespace

Device::Device(std::string name) : name_(std::move(name)) {
  // It fails only if the program has registered memory already, and so has made its own choice.
  if (ibv_is_fork_initialized() == IBV_FORK_DISABLED) ibv_fork_init();

  int count = 0;
  const std::unique_ptr<ibv_device*, Deleter<ibv_free_device_list>> list(ibv_get_device_list(&count));
  errno = list ? ENODEV : errno;
  for (ibv_device* device : std::span(list.get(), list ? count : 0)) {
    if (name_ == ibv_get_device_name(device)) context_.reset(ibv_open_device(device));
  }
  if (!context_) fail("open the device", errno);
  if (const int code = ibv_query_device(context(), &limits_); code != 0) fail("read the device's limits", code);
  domain_.reset(ibv_alloc_pd(context()));
  if (!domain_) fail("make a protection domain", errno);
  const int flags = fcntl(context_->async_fd, F_GETFL);
  if (flags < 0 || fcntl(context_->async_fd, F_SETFL, flags | O_NONBLOCK) != 0) fail("watch for events", errno);
}

ibv_port_attr Device::port(int number) const {
  ibv_port_attr attributes{};
  if (const int code = ibv_query_port(context(), number, &attributes); code != 0) {
    fail(fmt::format("read port {}", number), code);
  }
  return attributes;
}

ibv_port_attr Device::require_active(int number) const {
  const ibv_port_attr attributes = port(number);
  if (attributes.state != IBV_PORT_ACTIVE) {
    railyard::fail(ErrorKind::system, "{}:{} is {}; check its cable and its switch", name_, number,
                   ibv_port_state_str(attributes.state));
  }
  return attributes;
}

std::vector<std::uint16_t> Device::pkeys(int port) const {
  const std::lock_guard lock(pkeys_mutex_);
  if (const auto known = pkeys_.find(port); known != pkeys_.end()) return known->second;
  std::vector<std::uint16_t> table(this->port(port).pkey_tbl_len);
  for (int index = 0; index < std::ssize(table); ++index) {
    __be16 pkey = 0;
    if (ibv_query_pkey(context(), port, index, &pkey) != 0)
      fail(fmt::format("read the P_Keys of port {}", port), errno);
    table[index] = be16toh(pkey);
  }
  return pkeys_[port] = std::move(table);
}

std::optional<ibv_async_event> Device::next_event() const {
  ibv_async_event event{};
  if (ibv_get_async_event(context(), &event) != 0) return std::nullopt;
  ibv_ack_async_event(&event);
  const std::lock_guard lock(pkeys_mutex_);
  if (event.event_type == IBV_EVENT_PKEY_CHANGE) pkeys_.clear();
  return event;
}

CompletionQueue Device::make_completion_queue(int entries) const {
  CompletionQueue queue(ibv_create_cq(context(), entries, nullptr, nullptr, 0));
  if (!queue) fail(fmt::format("make a completion queue of {} entries", entries), errno);
  return queue;
}

ReceiveQueue Device::make_receive_queue(unsigned entries) const {
  ibv_srq_init_attr wanted{.attr = {.max_wr = entries, .max_sge = 1}};
  ReceiveQueue queue(ibv_create_srq(domain(), &wanted));
  if (!queue) fail("make a shared receive queue", errno);
  return queue;
}

unsigned Device::remote_access() const {
  return IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
         (has_atomics() ? IBV_ACCESS_REMOTE_ATOMIC : 0);
}

Region Device::register_local(std::span<std::byte> memory) const {
  return checked(ibv_reg_mr(domain(), memory.data(), memory.size(), int{IBV_ACCESS_LOCAL_WRITE}), memory.size());
}

Region Device::register_remote(std::span<std::byte> memory, unsigned more_access) const {
  const unsigned access = remote_access() | more_access;
  return checked(ibv_reg_mr(domain(), memory.data(), memory.size(), access), memory.size());
}

Region Device::register_local(std::span<std::byte> memory, const DmaBuf& dmabuf) const {
  return register_dmabuf(memory, dmabuf, IBV_ACCESS_LOCAL_WRITE);
}

Region Device::register_remote(std::span<std::byte> memory, const DmaBuf& dmabuf, unsigned more_access) const {
  return register_dmabuf(memory, dmabuf, remote_access() | more_access);
}

Region Device::register_dmabuf(std::span<std::byte> memory, const DmaBuf& dmabuf, unsigned access) const {
  return checked(
      ibv_reg_dmabuf_mr(domain(), dmabuf.offset, memory.size(), reinterpret_cast<std::uintptr_t>(memory.data()),
                        dmabuf.descriptor.get(), static_cast<int>(access)),
      memory.size());
}

void Device::fail(const std::string& action, int code) const {
  railyard::fail(ErrorKind::system, "{}: cannot {}: {}; {}", name_, action, errno_text(code), remedy_for(code));
}

Region Device::checked(ibv_mr* region, std::size_t bytes) const {
  const int code = errno;
  if (region == nullptr) fail(fmt::format("register {} KiB of memory", bytes >> 10), code);
  return Region(region);
}

}  // namespace railyard::verbs
