#pragma once

#include <map>

#include "transport/connection/connection.hpp"
#include "transport/connection/out_of_band.hpp"
#include "transport/transport_set.hpp"

namespace railyard {

struct WireupOptions {
  int me;
  OutOfBand& out_of_band;
  TransportSet& transports;
  Seconds timeout;
  bool failover;
  bool skips_bad_ports;  ///< A pair of ports that has failed with two machines and worked with none is not tried again.
};

/// What the wireups of one queue share.
struct WireupContext : WireupOptions {
  /// How a pair of ports has fared with the peers so far.
  struct History {
    std::optional<std::size_t> failed_machine;
    bool has_failed_twice = false;
    bool has_worked = false;
  };

  explicit WireupContext(const WireupOptions& options) : WireupOptions(options) {}

  /// Logs only the first few, since a large job would otherwise repeat one warning for each pair of PEs.
  void warn(const std::string& message);

  std::map<std::pair<CandidatePath::End, CandidatePath::End>, History> histories;
  int warnings = 0;
};

struct RemotePe {
  std::string name;  ///< As in "PE 3 on node7".
  std::vector<CandidatePath> paths;
  std::size_t machine = 0;
};

/// Agrees with one peer on which of their candidate paths to use. Both ends run the same steps: each opens the paths
/// that it wants and those that the other has opened, probes them, and tells the other when one has failed.
class Wireup {
 public:
  Wireup(WireupContext& context, int pe, const RemotePe& peer, Probe::Buffers buffers);

  const std::string& name() const { return name_; }

  /// One for each candidate path, in the plan's order.
  std::span<Connection> connections() { return connections_; }
  std::span<const Connection> connections() const { return connections_; }

  void receive(std::string_view message);

  /// Throws if no path is left.
  void advance();

  /// Notices links that have failed and probes that have timed out.
  void tick(Seconds passed);

  void give_up(Connection& connection, std::string cause);

  /// Whether there is a path to move to if this connection is given up.
  bool has_alternative(const Connection& connection) const;

  /// Some connection is up, none is on its way there, and both ends know of all failures.
  bool is_settled() const;

  void send_heap_keys();

  /// Grows with each step of either end, for the watchdog.
  std::uint64_t steps() const { return steps_; }

 private:
  enum class MessageKind : std::uint32_t { address, key, connected, probed, failed };

  struct Header {
    MessageKind kind;
    std::uint32_t path;
    std::uint64_t packets_received;
  };

  void send(const Connection& connection, MessageKind kind, std::string_view text = {});
  void open(Connection& connection);
  void probe(Connection& connection);
  void open_wanted_paths();
  [[noreturn]] void fail_with_no_path_left() const;
  bool is_on_a_down_port(const Connection& spare) const;
  WireupContext::History& history_of(const Connection& connection);
  void report_fallback();

  WireupContext& context_;
  int pe_;
  std::string name_;
  std::size_t machine_;
  std::vector<Connection> connections_;
  Probe::Buffers buffers_;
  std::uint64_t steps_ = 0;
  std::vector<std::string> unreported_failures_;
};

}  // namespace railyard
