#include "bootstrap/socket/wire.hpp"

#include "base/bytes.hpp"

namespace railyard::bootstrap {
namespace {

struct Header {
  Tag tag;
  std::uint64_t size;
};

Frame frame_of(const Join& join) { return {Tag::join, to_bytes(join)}; }
Frame frame_of(const Waiting& waiting) { return {Tag::waiting, to_bytes(waiting)}; }
Frame frame_of(const Overdue& overdue) { return {Tag::overdue, to_bytes(overdue)}; }
Frame frame_of(const Abort& abort) { return {Tag::abort, abort.reason}; }
Frame frame_of(const Peers& peers) { return {Tag::peers, to_bytes(peers.listeners)}; }
Frame frame_of(const RootName& root) { return {Tag::root, root.name}; }
Frame frame_of(const Warning& warning) { return {Tag::warning, warning.text}; }
Frame frame_of(const Failure& failure) { return {Tag::failure, static_cast<char>(failure.kind) + failure.text}; }
Frame frame_of(const Leave& /*leave*/) { return {Tag::leave, {}}; }
Frame frame_of(const Exit& exit) { return {Tag::exit, to_bytes(exit)}; }

[[noreturn]] void refuse_frame(Tag tag, std::size_t size) {
  fail(ErrorKind::remote, "a message of kind {} and {} bytes has no meaning; give all PEs one build of Railyard",
       static_cast<std::uint64_t>(tag), size);
}

}  // namespace

std::string frame_header(Tag tag, std::size_t payload_bytes) { return to_bytes(Header{tag, payload_bytes}); }

std::optional<Frame> take_frame(std::string_view& bytes, std::size_t longest) {
  if (bytes.size() < sizeof(Header)) return std::nullopt;
  const auto header = from_bytes<Header>(bytes.substr(0, sizeof(Header)));
  if (header.size > longest) refuse_frame(header.tag, header.size);
  if (bytes.size() - sizeof(Header) < header.size) return std::nullopt;
  Frame frame{header.tag, std::string(bytes.substr(sizeof(Header), header.size))};
  bytes.remove_prefix(sizeof(Header) + header.size);
  return frame;
}

Frame encode(const Message& message) {
  Frame frame = std::visit([](const auto& each) { return frame_of(each); }, message);
  if (frame.payload.size() > kLongestMessage) frame.payload.resize(kLongestMessage);
  return frame;
}

Message decode(const Frame& frame) {
  const std::string& payload = frame.payload;
  switch (frame.tag) {
    case Tag::join:
      if (const auto join = from_bytes<Join>(payload); join.timeout > 0) return join;
      break;
    case Tag::waiting: return from_bytes<Waiting>(payload);
    case Tag::overdue: return from_bytes<Overdue>(payload);
    case Tag::abort: return Abort{payload};
    case Tag::peers:
      if (payload.size() % sizeof(SocketAddress) == 0) return Peers{vector_from_bytes<SocketAddress>(payload)};
      break;
    case Tag::root: return RootName{payload};
    case Tag::warning: return Warning{payload};
    case Tag::failure:
      if (payload.empty() || static_cast<unsigned char>(payload[0]) > static_cast<int>(ErrorKind::timeout)) break;
      return Failure{static_cast<ErrorKind>(payload[0]), payload.substr(1)};
    case Tag::leave: return Leave{};
    case Tag::exit: return from_bytes<Exit>(payload);
    default: break;
  }
  refuse_frame(frame.tag, payload.size());
}

}  // namespace railyard::bootstrap
