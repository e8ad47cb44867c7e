#include "tools/report/trace/summary.hpp"

#include <algorithm>
#include <limits>

#include "base/error.hpp"

namespace railyard::trace {
namespace {

constexpr std::uint64_t kMostTracedPes = 1 << 20;

template <class Value>
Value required(const std::optional<Value>& field, const char* key) {
  if (!field) fail(ErrorKind::usage, "an event lacks \"{}\"", key);
  return *field;
}

int pe_in(const std::optional<std::uint64_t>& field, const char* key) {
  const std::uint64_t pe = required(field, key);
  if (pe > kMostTracedPes)
    fail(ErrorKind::usage, "\"{}\" is {}, but no job has more than {} PEs", key, pe, kMostTracedPes);
  return static_cast<int>(pe);
}

/// For each byte of one heap, the latest write to it.
class LatestWrites {
 public:
  struct Writer {
    double time = std::numeric_limits<double>::lowest();
    int pe = Summary::kUnknown;
  };

  /// Writes come in the order of their times.
  void add(std::uint64_t offset, std::uint64_t bytes, Writer writer) {
    if (bytes == 0) return;
    const auto end = runs_.insert_or_assign(offset + bytes, run_at(offset + bytes)->second).first;
    runs_.erase(std::next(runs_.insert_or_assign(offset, writer).first), end);
  }

  /// Looks at the start of a long range only, so that the time stays linear.
  int latest_in(std::uint64_t offset, std::uint64_t bytes) const {
    constexpr int kMostRuns = 512;
    Writer latest;
    auto run = run_at(offset);
    for (int count = 0; bytes != 0 && count < kMostRuns && run != runs_.end() && run->first < offset + bytes;
         ++count, ++run) {
      if (run->second.time > latest.time) latest = run->second;
    }
    return latest.pe;
  }

 private:
  using Runs = std::map<std::uint64_t, Writer>;

  Runs::const_iterator run_at(std::uint64_t offset) const { return std::prev(runs_.upper_bound(offset)); }

  Runs runs_{{0, {}}};  ///< Each lasts from its offset to the next one's.
};

}  // namespace

const std::string& Summarizer::name(const std::string& text) {
  const std::string& kept = *summary_.names.insert(text).first;
  constexpr std::size_t kLongestName = 256;
  if (text.size() > kLongestName || summary_.names.size() > kMostNames)
    fail(ErrorKind::usage, "a trace may name {} calls, teams and rails, of up to {} bytes", kMostNames, kLongestName);
  return kept;
}

void Summarizer::add(const Event& event) {
  if (event.phase == "M") {
    if (event.name == "railyard_job") add_file(event);
    if (event.name == "process_name" && event.pe && *event.pe < kMostTracedPes)
      summary_.recorded_pes.insert(static_cast<int>(*event.pe));
    return;
  }
  // Another tool's "E" events look like Railyard's, but not their numbers.
  if (event.phase == "E" && (!event.pe || *event.pe > kMostTracedPes || !event.thread)) return;
  if (++summary_.events > kMostEvents)
    fail(ErrorKind::usage, "there are more than {} events; lower RAILYARD_TRACE_EVENTS", kMostEvents);
  const int pe = pe_in(event.pe, "pid");
  const double time = required(event.time, "ts");
  if (event.duration.value_or(0) < 0) fail(ErrorKind::usage, "\"dur\" is negative");
  summary_.last_time = std::max(summary_.last_time, time + event.duration.value_or(0));
  if (event.phase == "E") {
    spans_.push_back({pe, *event.thread, time});
  } else if (event.category == "dropped") {
    summary_.dropped[pe] = std::max(summary_.dropped[pe], required(event.events, "events"));
  } else if (event.category == "wait" || event.category == "collective") {
    const auto end = event.phase == "B" ? std::nullopt : std::optional(time + required(event.duration, "dur"));
    spans_.push_back({pe, required(event.thread, "tid"), time, end, &name(event.name),
                      event.category == "wait" ? nullptr : &name(event.team), event.offset.value_or(0),
                      event.offset ? event.bytes.value_or(0) : 0});
  } else if (event.category != "written") {
    add_traffic(event, pe, time);
  }
}

void Summarizer::add_file(const Event& header) {
  if (!file_makers_.empty() && header.job != job_)
    fail(ErrorKind::usage, "this is the trace of another job than the file before; name the files of one job");
  if (!file_makers_.insert(header.pe.value_or(0)).second)
    fail(ErrorKind::usage, "this file repeats an earlier one; name each once");
  job_ = header.job;
  summary_.pe_count = pe_in(header.pes, "pes");
}

void Summarizer::add_traffic(const Event& event, int pe, double time) {
  // A kernel that names a PE outside the job is recorded before it fails.
  if (!event.peer) return;
  const int peer = pe_in(event.peer, "peer");
  const bool is_programs = event.category == "transfer";
  auto& table = is_programs ? summary_.of_program : summary_.of_network;
  Summary::Traffic& traffic = table[{pe, peer, name(event.rail)}];
  if (table.size() > kMostRows) fail(ErrorKind::usage, "more than {} pairs of PEs talk", kMostRows);
  if (event.category == "failover") {
    ++traffic.failovers;
    return;
  }
  ++(event.name == "get" ? traffic.gets : event.name == "atomic" ? traffic.atomics : traffic.puts);
  traffic.bytes += static_cast<double>(required(event.bytes, "bytes"));
  if (is_programs && event.name != "get" && event.offset)
    writes_.push_back({peer, time, *event.offset, *event.bytes, pe});
}

Summary Summarizer::finish() && {
  if (summary_.pe_count == 0)
    fail(ErrorKind::usage, "this is no trace of Railyard's; name a file that RAILYARD_TRACE has written");
  pair_begins_with_ends();
  for (const Span& span : spans_) {
    if (!span.end) charge(span, Summary::kNeverEnded, summary_.last_time);
  }
  blame_last_writers();
  blame_last_arrivals();
  return std::move(summary_);
}

void Summarizer::pair_begins_with_ends() {
  std::ranges::stable_sort(spans_, {}, [](const Span& span) { return std::pair(span.pe, span.start); });
  std::map<std::pair<int, std::uint64_t>, std::vector<Span*>> begun;
  for (Span& span : spans_) {
    if (span.end) continue;
    std::vector<Span*>& stack = begun[{span.pe, span.thread}];
    if (span.call != nullptr) {
      stack.push_back(&span);
    } else if (!stack.empty()) {
      stack.back()->end = span.start;
      stack.pop_back();
    }
  }
  std::erase_if(spans_, [](const Span& span) { return span.call == nullptr; });
}

/// A wait is charged to the PE whose put or atomic on an awaited word was the last to start before the wait ended.
void Summarizer::blame_last_writers() {
  std::vector<const Span*> waits;
  for (const Span& span : spans_) {
    if (span.end && span.team == nullptr) waits.push_back(&span);
  }
  std::ranges::sort(waits, {}, [](const Span* wait) { return std::pair(wait->pe, wait->end); });
  std::ranges::sort(writes_, std::less());
  std::map<int, LatestWrites> heaps;
  auto write = writes_.begin();
  for (const Span* const wait : waits) {
    for (; write != writes_.end() && std::pair(write->to, write->time) <= std::pair(wait->pe, *wait->end); ++write) {
      if (write->to == wait->pe) heaps[write->to].add(write->offset, write->bytes, {write->time, write->from});
    }
    charge(*wait, heaps[wait->pe].latest_in(wait->offset, wait->bytes), *wait->end);
  }
}

/// A team's members make its collectives in one order. Each waits until the last has arrived.
void Summarizer::blame_last_arrivals() {
  std::map<const std::string*, std::vector<const Span*>> last_arrivals;
  for (const bool charges : {false, true}) {
    std::map<std::pair<int, const std::string*>, std::size_t> counts;
    for (const Span& span : spans_) {
      if (span.team == nullptr) continue;
      std::vector<const Span*>& arrivals = last_arrivals[span.team];
      const std::size_t number = counts[{span.pe, span.team}]++;
      if (number == arrivals.size()) arrivals.push_back(&span);
      const Span*& last = arrivals[number];
      if (span.start > last->start) last = &span;
      if (charges && span.end && last != &span) charge(span, last->pe, std::min(last->start, *span.end));
    }
  }
}

void Summarizer::charge(const Span& span, int awaited, double until) {
  Summary::Waiting& waiting = summary_.waits[{span.pe, awaited, *span.call}];
  if (summary_.waits.size() > kMostRows) fail(ErrorKind::usage, "more than {} pairs of PEs wait", kMostRows);
  ++waiting.count;
  waiting.total += until - span.start;
  waiting.longest = std::max(waiting.longest, until - span.start);
}

}  // namespace railyard::trace
