#include "runtime/diagnosis/trace_events.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "runtime/host_peers.hpp"

namespace railyard {
namespace {

constexpr std::size_t kTracePiece = 1 << 20;

/// The tracks of kernels' threads are numbered from here, and those of the host's from 1.
constexpr std::uint32_t kFirstKernelTrack = 1 << 20;

/// The name of a host or a thread need not be UTF-8.
std::string json_text(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted += letter >= ' ' && letter <= '~' ? letter : '?';
  }
  return quoted + '"';
}

/// Its kind is RAILYARD_EVENT_NONE until a kernel has written it.
railyard_event load_event(const railyard_event& shared) {
  std::array<std::uint64_t, 4> words{};
  for (std::size_t index = words.size(); index-- != 0;)
    words.at(index) = __atomic_load_n(reinterpret_cast<const std::uint64_t*>(&shared) + index, __ATOMIC_ACQUIRE);
  return words[0] != 0 ? std::bit_cast<railyard_event>(words) : railyard_event{};
}

unsigned kind_of_event(const railyard_event& event) { return event.offset_and_thread >> (detail::kOffsetBits + 10); }

}  // namespace

void TraceEvents::drain(const Sink& sink) {
  const int me = parts_.placement.me;
  if (!std::exchange(has_begun_, true)) {
    text_ += fmt::format(
        ",\n"
        R"({{"ph":"M","name":"process_name","pid":{},"args":{{"name":{}}}}})",
        me, json_text(parts_.placement.names[me]));
  }
  drain_host(sink);
  drain_kernels(sink);
  const std::uint64_t dropped_before = dropped();
  dropped_by_host_ = parts_.timeline.dropped();
  if (!parts_.of_kernels.empty()) dropped_by_kernels_ = load_event(parts_.of_kernels.back()).bytes;
  if (dropped() != dropped_before) {
    text_ += fmt::format(
        ",\n"
        R"({{"ph":"i","s":"p","cat":"dropped","name":"events were dropped","pid":{},"ts":{:.3f},)"
        R"("args":{{"events":{},"of_host":{},"of_kernels":{}}}}})",
        me, microseconds(Timeline::now()), dropped(), dropped_by_host_, dropped_by_kernels_);
  }
  // A wait that is still open has lasted at least until now.
  const auto is_waiting = [](const auto& entry) { return !entry.second.open.empty(); };
  if (!open_of_host_.empty() || std::ranges::any_of(kernel_tracks_, is_waiting)) {
    text_ += fmt::format(
        ",\n"
        R"({{"ph":"i","s":"p","cat":"written","name":"the trace was written","pid":{},"ts":{:.3f}}})",
        me, microseconds(Timeline::now()));
  }
  pass_on(sink, 1);
}

void TraceEvents::drain_host(const Sink& sink) {
  using Kind = Timeline::Kind;
  std::erase_if(open_of_host_, [&](std::size_t index) {
    const Timeline::Event event = parts_.timeline.at(index);
    if (event.end != 0) add_end(event.thread + 1, event.end);
    return event.end != 0;
  });
  for (;; pass_on(sink, kTracePiece)) {
    Timeline::Event event = parts_.timeline.at(next_of_host_);
    if (event.start == 0) break;
    const bool is_instant = event.what.kind == Kind::network || event.what.kind == Kind::failover;
    ++event.thread;
    if (event.what.kind == Kind::team) {
      teams_[{event.what.offset % detail::kTeamSlots, event.start}] = event.what;
    } else {
      add(event, is_instant);
      if (!is_instant && event.end == 0) open_of_host_.push_back(next_of_host_);
    }
    ++next_of_host_;
  }
  for (const std::vector<std::string> names = parts_.timeline.thread_names(); named_threads_ < names.size();
       ++named_threads_) {
    const std::string& name = names[named_threads_];
    add_track(named_threads_ + 1, name == "railyard-proxy" ? "proxy" : "host: " + name, named_threads_);
  }
}

void TraceEvents::drain_kernels(const Sink& sink) {
  for (; next_of_kernels_ + 1 < parts_.of_kernels.size(); pass_on(sink, kTracePiece)) {
    const railyard_event event = load_event(parts_.of_kernels[next_of_kernels_]);
    if (kind_of_event(event) == RAILYARD_EVENT_NONE) break;
    add_kernel_event(event);
    ++next_of_kernels_;
  }
  // Once the buffer is full, a wait without an end may well have had one.
  if (next_of_kernels_ + 1 >= parts_.of_kernels.size()) return;
  for (auto& [who, track] : kernel_tracks_) {
    for (KernelSpan& span : track.open) {
      if (!std::exchange(span.is_written, true)) add(span.event, false);
    }
    pass_on(sink, kTracePiece);
  }
}

void TraceEvents::add_kernel_event(const railyard_event& event) {
  using Kind = Timeline::Kind;
  const std::uint64_t rank = (event.offset_and_thread >> detail::kOffsetBits) % 1024;
  const std::uint64_t offset = event.offset_and_thread % (std::uint64_t{1} << detail::kOffsetBits);
  const std::uint64_t who = std::uint64_t{event.block} << 10 | rank;
  const auto [entry, is_new] = kernel_tracks_.try_emplace(
      who, KernelTrack{static_cast<std::uint32_t>(kFirstKernelTrack + kernel_tracks_.size())});
  KernelTrack& track = entry->second;
  if (is_new) add_track(track.thread, fmt::format("block {} thread {}", event.block, rank), kFirstKernelTrack + who);
  const std::uint64_t time = parts_.gpu_to_host(event.time);
  const auto transfer = [&](const char* name) {
    add({{Kind::transfer, name, event.pe, event.bytes, offset}, track.thread, time}, true);
  };
  switch (kind_of_event(event)) {
    case RAILYARD_EVENT_PUT: return transfer("put");
    case RAILYARD_EVENT_GET: return transfer("get");
    case RAILYARD_EVENT_ATOMIC: return transfer("atomic");
    case RAILYARD_EVENT_WAIT:
      return track.open.push_back({{{Kind::wait, "wait", -1, event.bytes, offset}, track.thread, time}});
    case RAILYARD_EVENT_COLLECTIVE: {
      const auto after = teams_.upper_bound({offset, time});
      const bool is_known = after != teams_.begin() && std::prev(after)->first.first == offset;
      Timeline::What what = is_known ? std::prev(after)->second : Timeline::What{.offset = offset};
      what.kind = Kind::collective;
      what.name = name_of(std::min(static_cast<detail::Collective>(event.pe), detail::Collective::reduce_scatter));
      what.bytes = event.bytes;
      return track.open.push_back({{what, track.thread, time}});
    }
    default:
      if (track.open.empty()) return;
      KernelSpan& span = track.open.back();
      span.event.end = std::max(time, span.event.start);
      span.is_written ? add_end(track.thread, span.event.end) : add(span.event, false);
      track.open.pop_back();
  }
}

void TraceEvents::add(const Timeline::Event& event, bool is_instant) {
  static constexpr std::array kCategories{"transfer", "wait", "collective", "team", "network", "failover"};
  const auto out = std::back_inserter(text_);
  const double start = microseconds(event.start);
  fmt::format_to(out,
                 ",\n"
                 R"({{"cat":"{}","name":"{}","pid":{},"tid":{},"ts":{:.3f},)",
                 kCategories.at(static_cast<std::size_t>(event.what.kind)), event.what.name, parts_.placement.me,
                 event.thread, start);
  if (is_instant) {
    text_ += event.what.kind == Timeline::Kind::failover ? R"("ph":"i","s":"p")" : R"("ph":"i")";
  } else if (event.end == 0) {
    text_ += R"("ph":"B")";
  } else {
    fmt::format_to(out, R"("ph":"X","dur":{:.3f})", microseconds(event.end) - start);
  }
  fmt::format_to(out, R"(,"args":{{"bytes":{})", event.what.bytes);
  if (event.what.kind == Timeline::Kind::collective) {
    const std::uint64_t code = event.what.offset;
    fmt::format_to(out, R"(,"team":"{} PEs from {} by {}, slot {} of {}")", code >> 8 & 0xffffff, event.what.pe,
                   static_cast<std::int32_t>(code >> 32), code % detail::kTeamSlots,
                   event.thread < kFirstKernelTrack ? "hosts" : "kernels");
  } else {
    add_arguments(event.what);
  }
  text_ += "}}";
}

void TraceEvents::add_arguments(const Timeline::What& what) {
  const auto out = std::back_inserter(text_);
  if (what.offset >= parts_.heap_start && what.offset < parts_.heap_size)
    fmt::format_to(out, R"(,"offset":{})", what.offset - parts_.heap_start);
  if (what.pe < 0 || what.pe >= parts_.placement.pe_count()) return;
  fmt::format_to(
      out, R"(,"peer":{},"rail":{})", what.pe,
      what.rail != nullptr ? json_text(what.rail) : rail_to(what.pe, what.name == std::string_view("atomic")));
}

void TraceEvents::add_end(std::uint32_t thread, std::uint64_t time) {
  text_ += fmt::format(
      ",\n"
      R"({{"ph":"E","pid":{},"tid":{},"ts":{:.3f}}})",
      parts_.placement.me, thread, microseconds(time));
}

void TraceEvents::add_track(std::uint32_t thread, std::string_view name, std::uint64_t order) {
  text_ += fmt::format(
      ",\n"
      R"({{"ph":"M","name":"thread_name","pid":{0},"tid":{1},"args":{{"name":{2}}}}})"
      ",\n"
      R"({{"ph":"M","name":"thread_sort_index","pid":{0},"tid":{1},"args":{{"sort_index":{3}}}}})",
      parts_.placement.me, thread, json_text(name), order);
}

void TraceEvents::pass_on(const Sink& sink, std::size_t least) {
  if (text_.size() >= least) sink(std::exchange(text_, {}));
}

double TraceEvents::microseconds(std::uint64_t host_time) const {
  return static_cast<double>(static_cast<std::int64_t>(parts_.host_to_job(host_time) - parts_.origin)) / 1000;
}

/// The route's main rail. Only the proxy's own events know which one a piece took.
const std::string& TraceEvents::rail_to(int pe, bool for_atomics) {
  const detail::RouteEntry& entry = parts_.routes.entries[pe];
  const bool is_direct = (for_atomics ? detail::has_direct_atomics(entry) : detail::is_mapped(entry.offset)) ||
                         !parts_.routes.network_routes.contains(pe);
  std::string& rail = rails_[is_direct ? -1 : pe];
  if (!rail.empty()) return rail;
  const Placement& placement = parts_.placement;
  return rail = json_text(is_direct ? "direct" : placement.plan.candidate_paths(placement.me, pe).at(0).rail_name());
}

}  // namespace railyard
