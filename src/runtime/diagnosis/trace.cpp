#include "runtime/diagnosis/trace.hpp"

#include <filesystem>

#include "base/bytes.hpp"

namespace railyard {
namespace {

struct ClockSample {
  std::uint64_t before;
  std::uint64_t other;
  std::uint64_t after;
};

/// The quickest of several readings of another clock. Empty if that cannot be read, or is the host's own.
std::optional<ClockSample> sample_clock(const std::function<std::uint64_t()>& read) {
  constexpr int kSamples = 8;
  std::optional<ClockSample> best;
  bool is_own = true;
  for (int count = 0; count < kSamples; ++count) {
    const ClockSample sample{Timeline::now(), read(), Timeline::now()};
    if (sample.other == 0) return std::nullopt;
    is_own &= sample.before <= sample.other && sample.other <= sample.after;
    if (!best || sample.after - sample.before < best->after - best->before) best = sample;
  }
  return is_own ? std::nullopt : best;
}

}  // namespace

Trace::Trace(const Parts& parts, std::uint64_t own_id)
    : parts_(parts), path_(std::filesystem::absolute(parts.settings.trace)) {
  if (parts.placement.me == 0) file_ = TraceFile::create(path_, own_id, 0, parts.placement.pe_count());
  if (parts.kernels == nullptr) return;
  const std::size_t most = parts.settings.trace_events;
  kernel_events_ = parts.accelerator.allocate_host((most + 1) * sizeof(railyard_event), std::nullopt);
  parts.kernels->record_events(reinterpret_cast<railyard_event*>(kernel_events_.data()), most);
  read_gpu_clock();
  if (gpu_to_host_.is_identity()) return;
  constexpr std::chrono::milliseconds kTimeForRate{20};
  std::this_thread::sleep_for(kTimeForRate);
  read_gpu_clock();
}

void Trace::join(const Job& job, const SideChannel& channel) {
  const std::lock_guard lock(mutex_);
  job_ = job;
  channel_ = &channel;
  const std::span of_kernels(reinterpret_cast<const railyard_event*>(kernel_events_.data()),
                             parts_.kernels != nullptr ? parts_.settings.trace_events + 1 : 0);
  events_.emplace(TraceEvents::Parts{parts_.timeline, of_kernels, parts_.placement, parts_.routes, parts_.heap_start,
                                     parts_.heap_size, job.origin, gpu_to_host_, host_to_job_});
  if (parts_.placement.me == 0) return;
  file_ = TraceFile::join(path_, job.id);
  SideChannel::Call call(channel, 0);
  read_job_clock(call);
  if (!call.ask(SideChannel::Question::time) &&
      parts_.placement.places[parts_.placement.me].real_machine != parts_.placement.places[0].real_machine) {
    log(LogLevel::warning,
        "cannot reach PE 0 to read its clock, so this PE's times in the trace are off; check the firewall, or set "
        "RAILYARD_IFACE");
  }
}

void Trace::read_gpu_clock() {
  if (parts_.kernels == nullptr) return;
  constexpr Seconds kLongestSpin{0.01};
  Accelerator& accelerator = parts_.accelerator;
  const MemoryBlock memory = accelerator.allocate_host(sizeof(std::uint64_t), std::nullopt);
  auto* const word = reinterpret_cast<std::uint64_t*>(memory.data());
  const auto load = [&] { return __atomic_load_n(word, __ATOMIC_ACQUIRE); };
  const std::optional<ClockSample> sample = sample_clock([&] {
    __atomic_store_n(word, 0, __ATOMIC_RELEASE);
    launch_clock_reading(word, {});
    // The store arrives well before the driver knows that the kernel has ended.
    for (Stopwatch spun; load() == 0 && spun.elapsed() < kLongestSpin;) std::this_thread::yield();
    if (load() == 0) accelerator.synchronize({});
    return load();
  });
  accelerator.synchronize({});
  const std::lock_guard lock(mutex_);
  if (sample) gpu_to_host_.add({sample->other, sample->after});
}

void Trace::read_job_clock(SideChannel::Call& call) {
  const std::optional<ClockSample> sample = sample_clock([&] {
    const std::optional<std::string> time = call.ask(SideChannel::Question::time);
    return time ? from_bytes<std::uint64_t>(*time) : 0;
  });
  if (sample) host_to_job_.add({sample->before + (sample->after - sample->before) / 2, sample->other});
}

void Trace::write() noexcept {
  const std::lock_guard lock(mutex_);
  if (!events_) return;
  try {
    std::optional<SideChannel::Call> call;
    if (!host_to_job_.is_identity()) read_job_clock(call.emplace(*channel_, 0));
    events_->drain([&](std::string_view events) { deliver(events, call); });
  } catch (const std::exception& error) {
    log(LogLevel::warning, fmt::format("the trace lacks the rest of this PE's events: {}", error.what()));
    events_.reset();
  }
}

void Trace::close() noexcept {
  write();
  const std::lock_guard lock(mutex_);
  if (events_ && events_->dropped() != 0) {
    log(LogLevel::warning,
        fmt::format("the trace lacks this PE's last {} events; raise RAILYARD_TRACE_EVENTS", events_->dropped()));
  }
  events_.reset();
}

void Trace::deliver(std::string_view events, std::optional<SideChannel::Call>& call) {
  if (!file_) {
    if (!call) call.emplace(*channel_, 0);
    if (call->ask(SideChannel::Question::append_to_trace, events)) return;
    const std::string own_path = fmt::format("{}.{}", path_, parts_.placement.me);
    file_ = TraceFile::create(own_path, job_.id, parts_.placement.me, parts_.placement.pe_count());
    log(LogLevel::warning, fmt::format("PE 0 does not take this PE's part of the trace, so that goes to {}", own_path));
  }
  append(events);
}

void Trace::append(std::string_view events) {
  const std::lock_guard lock(file_mutex_);
  file_.value().append(events);
}

}  // namespace railyard
