// The calls of the C library by which libibverbs reaches the kernel. Each has a name of its own here and the library's
// as its symbol, since the headers declare or rename some of them.

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "doorbell_trap.hpp"
#include "nic.hpp"

#define NIC_SIM_HOOK(result, name, ...)                                                         \
  [[gnu::visibility("default")]] result hooked_##name(__VA_ARGS__) __asm__(#name); /* NOLINT */ \
  result hooked_##name(__VA_ARGS__)

#define NIC_SIM_REAL(name)                                                                        \
  [] {                                                                                            \
    static const auto real = reinterpret_cast<decltype(&hooked_##name)>(dlsym(RTLD_NEXT, #name)); \
    return real;                                                                                  \
  }()

namespace nic_sim {
namespace {

constexpr std::string_view kNodePrefix = "/dev/infiniband/uverbs";

bool is_node(const char* path) { return path != nullptr && std::string_view(path).starts_with(kNodePrefix); }
const char* stand_in(const char* path) { return is_node(path) ? "/dev/null" : path; }

int note_open(const char* path, int descriptor) {
  if (descriptor >= 0 && is_node(path)) Nic::instance().open_device(descriptor, std::stoi(path + kNodePrefix.size()));
  return descriptor;
}

}  // namespace

NIC_SIM_HOOK(int, open, const char* path, int flags, mode_t mode) {
  return note_open(path, NIC_SIM_REAL(open)(stand_in(path), flags, mode));
}

NIC_SIM_HOOK(int, open64, const char* path, int flags, mode_t mode) {
  return note_open(path, NIC_SIM_REAL(open64)(stand_in(path), flags, mode));
}

NIC_SIM_HOOK(int, stat, const char* path, struct stat* status) { return fstatat(AT_FDCWD, stand_in(path), status, 0); }

// What a program that was built for a C library before 2.33 calls.
NIC_SIM_HOOK(int, __xstat, int /*version*/, const char* path, struct stat* status) { return hooked_stat(path, status); }

NIC_SIM_HOOK(int, ioctl, int descriptor, unsigned long request, void* argument) {
  if (request != RDMA_VERBS_IOCTL) return NIC_SIM_REAL(ioctl)(descriptor, request, argument);
  const int code = Nic::instance().serve(descriptor, Call(*static_cast<ib_uverbs_ioctl_hdr*>(argument)));
  if (code != 0) errno = code;
  return code == 0 ? 0 : -1;
}

NIC_SIM_HOOK(int, sigaction, int signal, const struct sigaction* action, struct sigaction* before) {
  const SetAction set_action = NIC_SIM_REAL(sigaction);
  return signal == SIGSEGV ? set_fault_action(action, before, set_action) : set_action(signal, action, before);
}

NIC_SIM_HOOK(void*, mmap, void* address, std::size_t bytes, int protection, int flags, int descriptor, off_t offset) {
  void* const mapped = NIC_SIM_REAL(mmap)(address, bytes, protection, flags, descriptor, offset);
  // The null device cannot be mapped.
  if (mapped != MAP_FAILED || errno != ENODEV || !Nic::instance().is_device(descriptor)) return mapped;
  if (offset == kDoorbellOffset) return map_doorbell_page(bytes, NIC_SIM_REAL(sigaction));
  return NIC_SIM_REAL(mmap)(address, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

// The simulated driver locks no memory.
NIC_SIM_HOOK(int, getrlimit, int resource, rlimit* limit) {
  const int result = NIC_SIM_REAL(getrlimit)(resource, limit);
  if (result == 0 && resource == RLIMIT_MEMLOCK) *limit = {RLIM_INFINITY, RLIM_INFINITY};
  return result;
}

// A socket of netlink's family for user programs can be bound like the real one, and can send to itself.
NIC_SIM_HOOK(int, socket, int domain, int type, int protocol) {
  const bool is_rdma = domain == AF_NETLINK && protocol == NETLINK_RDMA;
  return NIC_SIM_REAL(socket)(domain, type, is_rdma ? NETLINK_USERSOCK : protocol);
}

NIC_SIM_HOOK(ssize_t, sendmsg, int descriptor, const msghdr* message, int flags) {
  const auto* const target = static_cast<const sockaddr_nl*>(message->msg_name);
  int protocol = 0;
  socklen_t size = sizeof protocol;
  if (target == nullptr || target->nl_family != AF_NETLINK || target->nl_pid != 0 ||
      getsockopt(descriptor, SOL_SOCKET, SO_PROTOCOL, &protocol, &size) != 0 || protocol != NETLINK_USERSOCK) {
    return NIC_SIM_REAL(sendmsg)(descriptor, message, flags);
  }
  const iovec& request = message->msg_iov[0];
  const std::string answer = answer_netlink(static_cast<const std::byte*>(request.iov_base), request.iov_len);
  sockaddr_nl own{};
  size = sizeof own;
  auto* const address = reinterpret_cast<sockaddr*>(&own);
  const bool is_sent = getsockname(descriptor, address, &size) == 0 &&
                       sendto(descriptor, answer.data(), answer.size(), 0, address, size) >= 0;
  return is_sent ? static_cast<ssize_t>(request.iov_len) : -1;
}

}  // namespace nic_sim
