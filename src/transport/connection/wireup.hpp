#pragma once

#include <map>
#include <optional>

#include "base/stopwatch.hpp"
#include "transport/connection/out_of_band.hpp"
#include "transport/connection/probe.hpp"
#include "transport/transport_set.hpp"

namespace railyard {

/// What the negotiations of one PE have in common.
struct Exchange {
  /// How a pair of ends has fared with the peers so far.
  struct Record {
    std::optional<std::size_t> failed_machine;
    bool has_failed_twice = false;
    bool has_worked = false;
  };

  /// A large job would else repeat one warning for each pair of PEs.
  void warn(const std::string& message);

  int me;
  Mail& mail;
  TransportSet& transports;
  Seconds timeout;
  bool failover;  ///< All that a target can watch goes by message.
  bool learns;    ///< Ends that have failed with two machines and worked with none are not tried again.
  std::map<std::pair<CandidatePath::End, CandidatePath::End>, Record> records;
  int warnings = 0;
};

struct FarPe {
  std::string name;  ///< As in "PE 3 on node7".
  std::vector<CandidatePath> ways;
  std::size_t machine = 0;
};

/// Decides with one peer which of their ways are up. Both ends run it alike: each opens the ways that it wants and
/// those that the other has opened, proves them, and says when one has failed. A way that has failed stays so.
class Negotiation {
 public:
  enum class State : std::uint8_t { untried, opened, proving, proven, up, failed };

  struct Attempt {
    CandidatePath way;
    Link* link = nullptr;
    State state = State::untried;
    bool was_up = false;
    bool peer_is_connected = false;
    bool peer_has_proven = false;
    bool has_told_peer = false;
    std::optional<Proof> proof;
    Seconds age{};  ///< Of its state.
    std::string failure;
    std::vector<std::string> last_packets;  ///< Of a failed link, as from Link::silence().

    /// Set once the far end is silent too: how many packets it has had.
    std::optional<std::uint64_t> peer_received;
  };

  Negotiation(Exchange& exchange, int pe, const FarPe& peer, Proof::Places places);

  const std::string& name() const { return name_; }
  std::span<Attempt> attempts() { return attempts_; }
  std::span<const Attempt> attempts() const { return attempts_; }

  void read(std::string_view letter);

  /// Throws if no way is left.
  void advance();

  /// Notes the links that have failed, and the time that has passed.
  void tick(Seconds passed);

  void give_up(Attempt& attempt, std::string cause);
  bool has_other_way(const Attempt& attempt) const;

  /// Some way is up, none is on its way there, and both ends know all that has failed.
  bool is_settled() const;

  void send_heap_keys();

  /// Grows with each step, for the watchdog.
  std::uint64_t steps() const { return steps_; }

  /// Names the ends of a way, and what became of it.
  std::string describe(const Attempt& attempt) const;

 private:
  enum class Says : std::uint32_t { address, key, connected, proven, failed };

  struct Heading {
    Says says;
    std::uint32_t way;
    std::uint64_t packets_received;
  };

  void tell(const Attempt& attempt, Says says, std::string_view text = {});
  void enter(Attempt& attempt, State state);
  void open(Attempt& attempt);
  void prove(Attempt& attempt);
  void open_what_is_wanted();
  [[noreturn]] void fail_for_good() const;
  bool is_worth_trying(const Attempt& spare) const;
  Exchange::Record& record_of(const Attempt& attempt) { return exchange_.records[{attempt.way.own, attempt.way.peer}]; }
  void report_fallback();

  Exchange& exchange_;
  int pe_;
  std::string name_;
  std::size_t machine_;
  std::vector<Attempt> attempts_;
  Proof::Places places_;
  std::uint64_t steps_ = 0;
  std::vector<std::string> unreported_;
};

}  // namespace railyard
