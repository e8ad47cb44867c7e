// libibverbs learns of devices and their drivers by netlink.

#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>

#include "fabric.hpp"

namespace nic_sim {
namespace {

template <class T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string attribute(std::uint16_t type, const std::string& value) {
  std::string whole = bytes_of(nlattr{static_cast<std::uint16_t>(sizeof(nlattr) + value.size()), type}) + value;
  whole.resize(NLA_ALIGN(whole.size()));
  return whole;
}

std::string reply_to(const nlmsghdr& request, std::uint16_t type, std::uint16_t flags, const std::string& body) {
  const auto length = static_cast<std::uint32_t>(sizeof request + body.size());
  return bytes_of(nlmsghdr{length, type, flags, request.nlmsg_seq, request.nlmsg_pid}) + body;
}

std::string describe_device(std::uint32_t device) {
  return attribute(RDMA_NLDEV_ATTR_DEV_INDEX, bytes_of(device)) +
         attribute(RDMA_NLDEV_ATTR_DEV_NAME, family().device_prefix + std::to_string(device) + '\0') +
         attribute(RDMA_NLDEV_ATTR_PORT_INDEX, bytes_of(1)) +
         attribute(RDMA_NLDEV_ATTR_NODE_GUID, bytes_of(guid_of(device))) +
         attribute(RDMA_NLDEV_ATTR_DEV_NODE_TYPE, bytes_of<std::uint8_t>(IBV_NODE_CA));
}

std::string describe_node(std::uint32_t device) {
  constexpr std::uint64_t kNullDevice = 1 << 8 | 3;  // which stands in for the node
  return attribute(RDMA_NLDEV_ATTR_CHARDEV, bytes_of(kNullDevice)) +
         attribute(RDMA_NLDEV_ATTR_CHARDEV_ABI, bytes_of<std::uint64_t>(1)) +
         attribute(RDMA_NLDEV_ATTR_CHARDEV_NAME, "uverbs" + std::to_string(device) + '\0') +
         attribute(RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID, bytes_of(family().driver_id));
}

}  // namespace

std::string answer_netlink(const std::byte* request, std::size_t bytes) {
  const auto header = load_le<nlmsghdr>(request);
  const unsigned command = RDMA_NL_GET_OP(header.nlmsg_type);
  if (command == RDMA_NLDEV_CMD_GET) {
    std::string list;
    for (unsigned device = 0; device < fabric().device_count(); ++device) {
      list += reply_to(header, header.nlmsg_type, NLM_F_MULTI, describe_device(device));
    }
    return list + reply_to(header, NLMSG_DONE, NLM_F_MULTI, bytes_of(0));
  }
  if (command == RDMA_NLDEV_CMD_SYS_GET) {
    return reply_to(header, header.nlmsg_type, 0, attribute(RDMA_NLDEV_SYS_ATTR_COPY_ON_FORK, "\1"));
  }
  const std::byte* const first = request + sizeof header;
  if (command == RDMA_NLDEV_CMD_GET_CHARDEV && bytes > sizeof header + sizeof(nlattr) &&
      load_le<nlattr>(first).nla_type == RDMA_NLDEV_ATTR_DEV_INDEX) {
    return reply_to(header, header.nlmsg_type, 0, describe_node(load_le<std::uint32_t>(first + sizeof(nlattr))));
  }
  return reply_to(header, NLMSG_ERROR, 0, bytes_of(nlmsgerr{-EOPNOTSUPP, header}));
}

}  // namespace nic_sim
