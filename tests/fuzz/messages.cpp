// An input's first character says what the rest is: frames, an id, datagrams, an address or a list of nodes.

#include <algorithm>

#include "base/bytes.hpp"
#include "bootstrap/cluster.hpp"
#include "bootstrap/socket/wire.hpp"
#include "fuzz/harness.hpp"
#include "transport/connection/udp_out_of_band.hpp"

namespace railyard::fuzz {
namespace {

using namespace bootstrap;

void parse_frames(std::string_view bytes) {
  while (const auto frame = take_frame(bytes, kLongestMessage)) {
    const Frame again = encode(decode(*frame));
    require(again.tag == frame->tag && (again.payload == frame->payload || again.tag == Tag::leave),
            "a message is encoded as it came");
  }
}

void parse_id(std::string_view bytes) {
  const JoinInfo info = read_id(from_bytes<UniqueId>(bytes), 0, 2);
  require(parse_host_and_port(info.host).has_value(), "an id holds an address");
}

/// The input is datagrams, each after a length byte. The right secret is put in front of each. Nothing is sent.
void parse_datagrams(std::string_view bytes) {
  UdpOutOfBand channel(0, "lo");
  channel.set_addresses({channel.address(), channel.address()});
  for (const char* const message : {"one", "two"}) channel.send(1, message);
  while (!bytes.empty()) {
    const std::string_view rest = bytes.substr(1, static_cast<unsigned char>(bytes[0]));
    bytes.remove_prefix(1 + rest.size());
    const std::string datagram = to_bytes(channel.address().secret).append(rest);
    bool delivered = false;
    const bool is_new =
        channel.receive(datagram, channel.address().sockets[0], [&](int from, std::string_view message) {
          require(from == 0 || from == 1, "a message comes from a PE");
          require(rest.find(message) != std::string_view::npos, "a message lies within its datagram");
          delivered = true;
        });
    require(is_new == delivered, "receive() says whether a message came");
    channel.receive(datagram, std::nullopt, [](int, std::string_view) { require(false, "a message arrives once"); });
  }
}

void parse_message(std::string_view input) {
  if (input.empty()) return;
  const std::string_view rest = input.substr(1);
  switch (input[0]) {
    case 'i': parse_id(rest); break;
    case 'd': parse_datagrams(rest); break;
    case 'a':
      if (const auto address = parse_host_and_port(rest)) require(!address->host.empty(), "an address has a host");
      break;
    case 'n':
      if (const auto node = first_node(rest)) {
        require(node->find_first_of("[], ") == std::string::npos, "the first node is one name");
      }
      break;
    default: parse_frames(rest);
  }
}

std::string framed(std::initializer_list<Message> messages) {
  std::string bytes = "f";
  for (const Message& message : messages) {
    const Frame frame = encode(message);
    bytes += frame_header(frame.tag, frame.payload.size()) + frame.payload;
  }
  return bytes;
}

std::string datagram_of(std::uint32_t first, std::uint32_t taken, const std::string& message) {
  const std::string bytes =
      to_bytes(std::array{1U, first, taken}) + to_bytes(static_cast<std::uint16_t>(message.size())) + message;
  return static_cast<char>(bytes.size()) + bytes;
}

}  // namespace

Harness bootstrap_harness() {
  const SocketAddress address = SocketAddress::loopback().with_port(5000);
  return {"bootstrap",
          parse_message,
          {framed({Join{120, 7, address, {'a'}}, Waiting{1}, Overdue{1, 120}, Abort{"why"}, Leave{}}),
           framed({Peers{{address, address}}, RootName{"PE 0"}, Warning{"slow"}, Failure{ErrorKind::remote, "gone"},
                   Exit{3}}),
           "i" + to_bytes(write_id(address, {})), "d" + datagram_of(0, 1, "hello") + datagram_of(1, 2, "again"),
           "a[2001:db8::1]:5000", "nrack[1-2]-n[03,05].ib,login"}};
}

}  // namespace railyard::fuzz
