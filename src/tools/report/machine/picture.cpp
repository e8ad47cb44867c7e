#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "tools/report/machine/canvas.hpp"
#include "tools/report/machine/labels.hpp"
#include "tools/report/machine/machine_report.hpp"

namespace railyard {
namespace {

constexpr double kMargin = 20;
constexpr double kHeaderHeight = 66;
constexpr double kNarrowestPicture = 560;

constexpr const char* kDark = "#1f2328";
constexpr Ink kNumaInk{"#f6f8fa", "#d0d7de"};
constexpr Ink kHostBridgeInk{"none", "#afb8c1", 1, true};
constexpr Ink kSwitchInk{"#ffffff", "#afb8c1"};
constexpr Ink kGpuInk{"#ece5ff", "#8250df", 1.2};
constexpr Ink kNicInk{"#ddf4ff", "#0969da", 1.2};
constexpr Ink kIdleNicInk{"#ffffff", "#8c959f"};
constexpr Ink kDownNicInk{"#ffebe9", "#cf222e", 1, true};
constexpr Ink kGpuLinkInk{"none", "#a989ec", 1.2};

struct RailStyle {
  const char* colour;
  const char* meaning;
};

RailStyle style_of(PathType path) {
  if (path <= PathType::PXB) return {"#1a7f37", "rail under a PCIe switch"};
  if (path <= PathType::PHB) return {"#bf8700", "rail through the CPU"};
  return {"#cf222e", "rail across NUMA nodes"};
}

std::string joined(std::vector<std::string> parts, std::string_view separator = " · ") {
  std::erase(parts, "");
  return fmt::format("{}", fmt::join(parts, separator));
}

/// Drops the vendor's name and the like, so that the model fits in its box.
std::string short_model(std::string model) {
  if (const auto open = model.find('['); open != std::string::npos && model.ends_with(']')) {
    model = model.substr(open + 1, model.size() - open - 2);
  }
  for (const std::string_view word : {"nvidia ", "amd ", "tesla ", "instinct "}) {
    if (lowercase(model).starts_with(word)) model.erase(0, word.size());
  }
  constexpr std::size_t kLongest = 18;
  if (model.size() > kLongest) model.resize(std::min(model.size(), model.rfind(' ', kLongest)));
  return model;
}

class Picture {
 public:
  Picture(const Machine& machine, const GpuRails& rails)
      : machine_(machine), rails_(rails), layout_(lay_out(machine, kMargin, kHeaderHeight)), canvas_(machine.host) {}

  std::string draw() {
    for (const Frame& frame : layout_.frames) draw_frame(frame);
    draw_rails();
    double bottom = draw_direct_links();
    bottom = draw_hub(false, bottom);
    bottom = draw_hub(true, bottom);
    for (std::size_t i = 0; i < machine_.gpus.size(); ++i) draw_gpu(i);
    for (std::size_t i = 0; i < machine_.nics.size(); ++i) draw_nic(i);
    const double right = std::max({layout_.right, draw_legend(bottom + 26), kNarrowestPicture});
    draw_header(right - kMargin);
    return canvas_.finish(right + kMargin, bottom + 26 + kMargin);
  }

 private:
  void draw_header(double room) {
    canvas_.text(kMargin, 32, machine_.host, room, {18, kDark, true, "start"});
    canvas_.text(kMargin, 52,
                 joined({counted(machine_.gpus.size(), "GPU"), counted(machine_.nics.size(), "NIC"),
                         counted(machine_.numa.size(), "NUMA node"), describe(machine_.cpu)}),
                 room, {.size = 12, .anchor = "start"});
  }

  /// Writes the longest of the titles that fits.
  void draw_title(const Box& box, const std::vector<std::string>& titles, const Font& font) {
    const double room = box.width - 14;
    const auto fits = [&](const std::string& title) { return Canvas::width_of_text(title, font) <= room; };
    canvas_.text(box.x + 8, box.y + 14.5, *std::find_if(titles.begin(), titles.end() - 1, fits), room, font);
  }

  void draw_frame(const Frame& frame) {
    const Font plain{.anchor = "start"};
    if (frame.kind == TreeNode::Kind::numa_node) {
      const NumaNode* node = find_numa_node(machine_, frame.numa.value_or(-1));
      const std::string name = node != nullptr ? fmt::format("NUMA {}", node->id) : "NUMA unknown";
      const std::string cpus = node != nullptr && !node->cpus.empty() ? "CPUs " + format_cpu_list(node->cpus) : "";
      canvas_.box(frame.box, kNumaInk, joined({name, cpus}));
      draw_title(frame.box, {joined({name, cpus}), name}, {11, kDark, true, "start"});
    } else if (frame.kind == TreeNode::Kind::host_bridge) {
      const std::string name = "host bridge " + host_bridge_name(*frame.bus);
      canvas_.box(frame.box, kHostBridgeInk, name);
      draw_title(frame.box, {name, "host bridge"}, plain);
    } else {
      const std::string name = "switch " + to_string(*frame.bus);
      const std::string full = joined({"PCIe " + name, describe_switch_link(machine_, *frame.bus)});
      canvas_.box(frame.box, kSwitchInk, full);
      draw_title(frame.box, {full, "PCIe " + name, name, "PCIe switch"}, plain);
    }
  }

  void draw_lines(const Box& box, const std::string& name, const std::vector<std::string>& lines) {
    canvas_.text(box.centre(), box.y + 16, name, box.width - 6, {12, kDark, true});
    double y = box.y + 16;
    for (const std::string& line : lines) {
      if (!line.empty()) canvas_.text(box.centre(), y += 12.5, line, box.width - 6, {});
    }
  }

  void draw_gpu(std::size_t index) {
    const Gpu& gpu = machine_.gpus[index];
    const std::string name = fmt::format("GPU {}", index);
    canvas_.box(layout_.gpus[index], kGpuInk, joined({name, gpu.model, gpu.arch, describe_links(gpu)}));
    draw_lines(layout_.gpus[index], name,
               {to_string(gpu.bus), gpu.model.empty() ? gpu.arch : short_model(gpu.model), describe(gpu.pcie)});
  }

  void draw_nic(std::size_t index) {
    const Nic& nic = machine_.nics[index];
    const Box& box = layout_.nics[index];
    const auto port = std::ranges::find(nic.ports, true, &Port::active);
    const bool works = nic.usable && port != nic.ports.end();
    const auto is_mine = [&](const std::vector<Rail>& rails) {
      return std::ranges::count(rails, nic.name, &Rail::nic) > 0;
    };
    const bool is_idle = !rails_.empty() && std::ranges::none_of(rails_, is_mine);
    std::string state = nic.usable ? "down" : "cannot be opened";
    if (works) state = joined({network_name(nic, *port), describe_speed(*port)}, " ");
    const Ink& ink = !works ? kDownNicInk : is_idle ? kIdleNicInk : kNicInk;
    if (&ink != &kNicInk) boxes_in_legend_[works ? "NIC not chosen" : "NIC out of service"] = ink;
    canvas_.box(box, ink, joined({nic.name, text_of(nic.bus), nic.model, state, describe(nic.pcie)}));
    if (layout_.upright_nics) {
      canvas_.text(box.centre() + 3.5, box.y + box.height / 2, nic.name, box.height - 8,
                   {11, kDark, true, "middle", true});
    } else {
      draw_lines(box, nic.name, {text_of(nic.bus), state});
    }
  }

  void draw_rails() {
    for (std::size_t i = 0; i < rails_.size(); ++i) {
      for (const Rail& rail : rails_[i]) {
        const Box& gpu = layout_.gpus[i];
        const Box& nic = layout_.nics[find_nic(machine_, rail.nic) - machine_.nics.data()];
        // Each end leans towards the other, so that rails which share a box stay apart.
        const double lean = (nic.centre() - gpu.centre()) / 4;
        const double from = gpu.centre() + std::clamp(lean, -gpu.width / 3, gpu.width / 3);
        const double to = nic.centre() - (layout_.upright_nics ? 0 : std::clamp(lean, -nic.width / 3, nic.width / 3));
        const double middle = (gpu.y + nic.bottom()) / 2;
        const RailStyle style = style_of(rail.path);
        const Ink ink{"none", style.colour, 2.4};
        canvas_.path(fmt::format("M{:.1f} {} C{:.1f} {} {:.1f} {} {:.1f} {}", from, gpu.y, from, middle, to, middle, to,
                                 nic.bottom()),
                     ink, fmt::format("GPU {} to {} ({}): {}", i, rail.nic, to_string(rail.path), rail.why));
        lines_in_legend_[style.meaning] = ink;
      }
    }
  }

  /// Returns the lowest point drawn, as draw_hub() does.
  double draw_direct_links() {
    double bottom = layout_.bottom;
    for (std::size_t i = 0; i < machine_.gpus.size(); ++i) {
      for (const GpuLink& link : machine_.gpus[i].links) {
        if (!link.to || link.hops > 1 || *link.to < machine_.gpus[i].bus) continue;
        const std::size_t j = find_gpu(machine_, *link.to) - machine_.gpus.data();
        const auto [left, right] =
            std::minmax(layout_.gpus[i], layout_.gpus[j], [](auto& a, auto& b) { return a.x < b.x; });
        // The longer an arc, the deeper it hangs and the farther out it starts, so that those of one GPU nest.
        const double span = (right.x - left.x) / layout_.right;
        const double inset = left.width * (0.4 - 0.4 * span);
        const double lowest = layout_.bottom + 8 + 80 * span;
        const double pull = left.bottom() + (lowest - left.bottom()) / 0.75;
        const double from = left.centre() + inset;
        const double to = right.centre() - inset;
        canvas_.path(
            fmt::format("M{0:.1f} {2} C{0:.1f} {3:.1f} {1:.1f} {3:.1f} {1:.1f} {2}", from, to, left.bottom(), pull),
            kGpuLinkInk, fmt::format("GPU {} to GPU {}: {} {}", i, j, link.count, link_name(link.type)));
        lines_in_legend_[std::string(link_name(link.type))] = kGpuLinkInk;
        bottom = std::max(bottom, lowest);
      }
    }
    return bottom;
  }

  /// One bar stands for all the switches between GPUs, or for the CPUs.
  double draw_hub(bool to_cpu, double above) {
    const double y = above + 14;
    double left = layout_.right;
    double right = 0;
    std::string label;
    for (std::size_t i = 0; i < machine_.gpus.size(); ++i) {
      const auto& links = machine_.gpus[i].links;
      const auto link = std::ranges::find_if(links, [&](const GpuLink& l) { return !l.to && l.to_cpu == to_cpu; });
      if (link == links.end()) continue;
      const Box& gpu = layout_.gpus[i];
      canvas_.path(fmt::format("M{} {} V{:.1f}", gpu.centre() + (to_cpu ? -8 : 0), gpu.bottom(), y), kGpuLinkInk);
      left = std::min(left, gpu.x);
      right = std::max(right, gpu.right());
      label = fmt::format("{} {}", link_name(link->type), to_cpu ? "to the CPUs" : "switches");
    }
    if (label.empty()) return above;
    const Box bar{left, y, right - left, 22};
    canvas_.box(bar, {"#f6f2ff", kGpuLinkInk.stroke});
    canvas_.text(bar.centre(), y + 15, label, bar.width - 8, {11, kGpuInk.stroke, true});
    return bar.bottom();
  }

  /// Returns its right edge.
  double draw_legend(double y) {
    const Font font{.size = 11, .anchor = "start"};
    double x = kMargin;
    const auto name = [&](const std::string& meaning) {
      const double width = Canvas::width_of_text(meaning, font);
      canvas_.text(x + 28, y + 4, meaning, width + 1, font);
      x += 28 + width + 12;
    };
    for (const auto& [meaning, ink] : lines_in_legend_) {
      canvas_.path(fmt::format("M{:.1f} {:.1f} h22", x, y), ink);
      name(meaning);
    }
    for (const auto& [meaning, ink] : boxes_in_legend_) {
      canvas_.box({x, y - 7, 22, 14}, ink);
      name(meaning);
    }
    return x;
  }

  const Machine& machine_;
  const GpuRails& rails_;
  Layout layout_;
  Canvas canvas_;
  std::map<std::string, Ink, std::greater<>> lines_in_legend_;
  std::map<std::string, Ink> boxes_in_legend_;
};

}  // namespace

std::string machine_as_svg(const Machine& machine, const GpuRails& rails) { return Picture(machine, rails).draw(); }

}  // namespace railyard
