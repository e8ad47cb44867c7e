#include "runtime/diagnosis/diagnosis.hpp"

#include <future>

#include "base/bytes.hpp"
#include "base/text.hpp"
#include "base/threads.hpp"
#include "runtime/diagnosis/wait_report.hpp"

namespace railyard {
namespace {

struct DiagnosisCard {
  SideChannel::Address address;
  Trace::Job job;  ///< PE 0's counts.
};

}  // namespace

Diagnosis::Diagnosis(Parts parts)
    : parts_(std::move(parts)), channel_(parts_.placement.shares_loopback ? "lo" : parts_.settings.iface) {
  const auto id = from_bytes<std::uint64_t>(to_bytes(bootstrap::random_token()).substr(0, sizeof(std::uint64_t)));
  if (parts_.trace) trace_.emplace(*parts_.trace, id);
  const std::vector<std::string> cards =
      parts_.bootstrap.all_gather(to_bytes(DiagnosisCard{channel_.address(), {id, Timeline::now()}}));
  std::vector<SideChannel::Address> addresses;
  addresses.reserve(cards.size());
  for (const std::string& card : cards) addresses.push_back(from_bytes<DiagnosisCard>(card).address);
  const Trace::Job job = from_bytes<DiagnosisCard>(cards[0]).job;
  operator_socket_.emplace(job.id);
  try {
    channel_.start(parts_.placement.me, std::move(addresses), std::bind_front(&Diagnosis::answer, this));
    if (trace_) {
      trace_->join(job, channel_);
      parts_.status.before_failure(
          [this](const Error& error) { error.kind() == ErrorKind::remote ? trace_->write() : write_all_traces(); });
    }
    watcher_ = std::thread(&Diagnosis::watch, this);
  } catch (...) {
    stop();
    throw;
  }
}

void Diagnosis::stop() noexcept {
  parts_.status.before_failure(nullptr);
  if (trace_) trace_->close();
  stopping_.request_stop();
  channel_.stop();
  if (watcher_.joinable()) watcher_.join();
  operator_socket_.reset();
}

void Diagnosis::write_all_traces() noexcept try {
  if (trace_) ask_all(Question::write_trace);
} catch (const std::exception& error) {
  log(LogLevel::warning, fmt::format("the trace may lack events: {}", error.what()));
}

void Diagnosis::watch() {
  become_helper_thread("railyard-census");
  const Seconds period = std::clamp(parts_.settings.timeout / 4, Seconds(0.05), Seconds(1));
  std::array awaited{pollfd{channel_.stop_descriptor(), POLLIN}, pollfd{operator_socket_->descriptor(), POLLIN}};
  bool listens = true;
  for (Stopwatch since_tick;;) {
    poll(awaited.data(), listens ? 2 : 1, bootstrap::poll_milliseconds(period - since_tick.elapsed()));
    if (stopping_.stop_requested()) return;
    try {
      if (listens && awaited[1].revents != 0) listens = operator_socket_->answer([this] { return status(); });
      if (since_tick.elapsed() < period) continue;
      since_tick = {};
      listens = true;
      parts_.health.exit_if_a_kernel_asks();
      parts_.census.tick();
      report_if_overdue();
    } catch (const std::exception& error) {
      log(LogLevel::warning, fmt::format("cannot say what the job waits for: {}", error.what()));
    }
  }
}

void Diagnosis::report_if_overdue() {
  const Seconds timeout = parts_.settings.timeout;
  const std::optional<Census::Time> since = parts_.census.overdue(timeout);
  if (!since || parts_.status.failed() || was_reported(std::chrono::steady_clock::now() - *since)) return;
  if (const Verdict verdict = ask_to_report(*since); verdict != Verdict::granted) {
    if (verdict == Verdict::was_reported) end_report(true);
    return;
  }
  const std::vector<std::optional<PeWaits>> waits = gather_waits();
  const auto is_overdue = [&](const Waiters& each) {
    return each.numbers.kind != Waiters::Kind::kernels && each.numbers.seconds >= timeout.count();
  };
  const auto has_overdue = [&](const auto& answer) {
    return answer && std::ranges::any_of(answer->waiters, is_overdue);
  };
  if (stopping_.stop_requested() || parts_.status.failed()) return;
  if (std::ranges::none_of(waits, has_overdue)) return void(ask_all(Question::has_not_reported, &waits));
  const bool aborts = parts_.settings.abort_on_timeout;
  if (!aborts) ask_all(Question::has_reported, &waits);
  if (!aborts && trace_) ask_all(Question::write_trace, &waits);
  std::string report = describe_waits(waits);
  report.pop_back();
  log(aborts ? LogLevel::error : LogLevel::warning,
      fmt::format("a wait has lasted {:g} s; if no PE is merely slow, the job is deadlocked:\n{}", timeout.count(),
                  report));
  if (aborts) {
    parts_.health.fail(
        {ErrorKind::timeout,
         fmt::format("a wait has lasted {:g} s, and RAILYARD_ABORT_ON_TIMEOUT is set; see the report of PE "
                     "{}, or raise RAILYARD_TIMEOUT",
                     timeout.count(), parts_.placement.me)});
  }
}

/// Many PEs find an overdue wait at once. The first PE that answers lets one of them report.
Diagnosis::Verdict Diagnosis::ask_to_report(Census::Time since) {
  constexpr int kMostJudges = 3;
  const auto age = [since] { return Seconds(std::chrono::steady_clock::now() - since); };
  for (int pe = 0; pe < kMostJudges && pe != parts_.placement.me; ++pe) {
    if (const auto verdict = SideChannel::Call(channel_, pe).ask(Question::may_report, to_bytes(age())))
      return from_bytes<Verdict>(*verdict);
  }
  return judge(age());
}

Diagnosis::Verdict Diagnosis::judge(Seconds age) {
  constexpr Seconds kLongestReport{60};  // the PE that makes it may be stopped meanwhile
  if (was_reported(age)) return Verdict::was_reported;
  const Census::Time now = std::chrono::steady_clock::now();
  const std::lock_guard lock(mutex_);
  if (granted_at_ && now - *granted_at_ < kLongestReport) return Verdict::another_reports;
  granted_at_ = now;
  return Verdict::granted;
}

/// A wait that was still young at the last report may be in another deadlock by now.
bool Diagnosis::was_reported(Seconds age) {
  const std::lock_guard lock(mutex_);
  return reported_at_ && age - (std::chrono::steady_clock::now() - *reported_at_) >= parts_.settings.timeout / 2;
}

void Diagnosis::end_report(bool is_printed) {
  const std::lock_guard lock(mutex_);
  if (is_printed) reported_at_ = std::chrono::steady_clock::now();
  granted_at_.reset();
}

std::string Diagnosis::status() {
  const std::vector<std::optional<PeWaits>> waits = gather_waits();
  if (trace_) ask_all(Question::write_trace, &waits);
  std::string text =
      fmt::format("Waits of the job's {}:\n{}Counters:\n", counted(waits.size(), "PE"), describe_waits(waits));
  for (const std::optional<std::string>& counters : ask_all(Question::counters, &waits)) {
    if (!counters) continue;
    for (const std::string_view line : split(*counters, "\n"))
      text += fmt::format("  {}\n", line.substr(line.find("PE")));
  }
  return text;
}

std::string Diagnosis::answer(Question question, std::string_view body) {
  switch (question) {
    case Question::may_report: return to_bytes(judge(from_bytes<Seconds>(body)));
    case Question::has_reported:
    case Question::has_not_reported: end_report(question == Question::has_reported); break;
    case Question::waits: return to_message(parts_.census.take(stopping_.get_token()));
    case Question::counters: return parts_.counters();
    case Question::time: return to_bytes(Timeline::now());
    case Question::append_to_trace: trace_.value().append(body); break;
    case Question::write_trace: trace_.value().write(); break;
  }
  return {};
}

/// This PE included. Those that have not `answered` before are left out.
Diagnosis::Answers Diagnosis::ask_all(Question question, const std::vector<std::optional<PeWaits>>* answered) {
  const int me = parts_.placement.me;
  std::vector<int> others;
  for (int pe = 0; pe < parts_.placement.pe_count(); ++pe) {
    if (pe != me && (answered == nullptr || (*answered)[pe])) others.push_back(pe);
  }
  std::future<std::string> own = std::async(std::launch::async, &Diagnosis::answer, this, question, "");
  Answers theirs = channel_.ask_each(others, question);
  Answers all(parts_.placement.pe_count());
  for (std::size_t index = 0; index < others.size(); ++index) all[others[index]] = std::move(theirs[index]);
  all[me] = own.get();
  return all;
}

std::vector<std::optional<PeWaits>> Diagnosis::gather_waits() {
  std::vector<std::optional<PeWaits>> waits;
  for (const std::optional<std::string>& message : ask_all(Question::waits))
    waits.push_back(message ? std::optional(waits_in_message(*message)) : std::nullopt);
  return waits;
}

}  // namespace railyard
