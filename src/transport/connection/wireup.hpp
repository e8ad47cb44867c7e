#pragma once

#include <map>

#include "transport/connection/connection.hpp"
#include "transport/connection/out_of_band.hpp"
#include "transport/transport_set.hpp"

namespace railyard {

struct WireupOptions {
  int me;
  unsigned queue;  ///< The index of this queue among those of the PE.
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
  std::vector<const Connection*> probing_retries;
  int warnings = 0;
};

struct RemotePe {
  std::string name;  ///< As in "PE 3 on node7".
  std::vector<CandidatePath> paths;
  std::size_t machine = 0;
};

/// Agrees with one peer on which of their candidate paths to use. Both ends run the same steps: each opens the paths
/// that it wants and those that the other has opened, probes them, tells the other when one has failed, and
/// later tries it again.
class Wireup {
 public:
  /// `on_change` is given to each link.
  Wireup(WireupContext& context, int pe, const RemotePe& peer, Probe::Buffers buffers, std::function<void()> on_change);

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

  bool has_one_up_on_a_live_port() const;

  /// Some connection is up, none but retries is on its way there, and both ends know of all failures.
  bool is_settled() const;

  /// Whether tick() and advance() have nothing to do until a message comes or a link changes.
  bool is_idle() const;

  void send_heap_keys();

  /// The peer's proxy answers with how many packets it has taken from that connection.
  void ask_for_count(const Connection& connection) { send(connection, MessageKind::count_request); }

  /// Grows with each step of either end, for the watchdog.
  std::uint64_t steps() const { return steps_; }

 private:
  enum class MessageKind : std::uint16_t { address, key, connected, probed, failed, retry, count_request, count };

  struct Header {
    MessageKind kind;
    std::uint16_t queue;
    std::uint32_t path;
    std::uint64_t packets_received;
  };

  void send(const Connection& connection, MessageKind kind, std::string_view text = {});
  void open(Connection& connection);
  void probe(Connection& connection);
  void open_wanted_paths();
  bool wants_spare(const Connection& spare) const;
  void count_step(const Connection& connection) { steps_ += connection.is_retry() ? 0 : 1; }
  [[noreturn]] void fail_with_no_path_left() const;
  bool is_on_a_down_port(const Connection& spare) const;
  WireupContext::History& history_of(const Connection& connection);
  void report_fallback();

  // wireup_retries.cpp
  void retry(Connection& connection, bool is_last_resort);
  bool is_worth_retrying(const Connection& connection) const;
  bool awaits_last_resort();
  bool may_probe_now(const Connection& connection);
  void report_return(const Connection& connection);

  WireupContext& context_;
  int pe_;
  std::string name_;
  std::size_t machine_;
  std::vector<Connection> connections_;
  Probe::Buffers buffers_;
  std::function<void()> on_change_;
  std::uint64_t steps_ = 0;
  bool has_tried_last_resort_ = false;
  std::vector<std::string> unreported_failures_;
};

}  // namespace railyard
