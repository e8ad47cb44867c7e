#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <sstream>

#include "base/text.hpp"
#include "topology/formats/hwloc_xml.hpp"
#include "topology/formats/xml_file.hpp"
#include "topology/model/limits.hpp"

namespace railyard {
namespace {

using pugi::xml_node;

constexpr int kNewestFormat = 3;
constexpr int kInstalledFormat = HWLOC_API_VERSION >> 16;
constexpr std::size_t kMostObjects = 8 * kMaxCpus;
constexpr std::size_t kMostChildren = 4096;  // hwloc takes quadratic time over them.

bool is_cpu_mask(std::string_view text) {
  const bool is_well_formed = text.find_first_not_of("0123456789abcdefABCDEFxX,.") == std::string_view::npos;
  return text.starts_with("0") && is_well_formed && std::ranges::count(text, ',') < kMaxCpus / 32;
}

/// hwloc trusts its input: it names no line when it refuses a file, and it crashes or allocates gigabytes on some.
class Checker {
 public:
  Checker(XmlFile& file, int format) : file_(file), format_(format) {}

  void check(xml_node parent) {
    std::size_t children = 0;
    for (const xml_node object : parent.children("object")) {
      if (++children > kMostChildren)
        file_.refuse(object, fmt::format("more objects side by side than the limit of {}", kMostChildren));
      if (++objects_ > kMostObjects)
        file_.refuse(object, fmt::format("more objects than the limit of {}", kMostObjects));
      check_object(object);
      check(object);
    }
    for (const char* name : {"distances", "distances2", "distances2hetero"}) {
      for (const xml_node matrix : parent.children(name)) require_below(matrix, "nbobjs", kMaxNumaNodes + 1);
    }
  }

 private:
  std::size_t require_below(xml_node element, const char* name, std::size_t limit) const {
    const auto value = parse_number<std::size_t>(attribute_of(element, name));
    if (!value || *value >= limit) file_.expected(element, name, fmt::format("a number below the limit of {}", limit));
    return *value;
  }

  void check_object(xml_node object) {
    const std::string name(attribute_of(object, "type"));
    hwloc_obj_type_t type = HWLOC_OBJ_GROUP;
    const bool is_old_type = name == "Cache" || name == "System";
    if (!is_old_type && hwloc_type_sscanf(name.c_str(), &type, nullptr, 0) != 0) {
      file_.expected(object, "type", "a type of hwloc object");
    }
    if (object.parent() == file_.root() && type != HWLOC_OBJ_MACHINE && !is_old_type) {
      file_.expected(object, "type", "Machine, as the top object must be");
    }
    put_type_first(object, name);
    if (type == HWLOC_OBJ_PCI_DEVICE) file_.claim_address(object, file_.bus_id(object, "pci_busid"));
    if (type == HWLOC_OBJ_PU) require_below(object, "os_index", kMaxCpus);
    if (type == HWLOC_OBJ_NUMANODE && !nodes_.insert(require_below(object, "os_index", kMaxNumaNodes)).second) {
      file_.refuse(object, "a second NUMA node with this os_index");
    }
    if (hwloc_obj_type_is_io(type) == 0 && type != HWLOC_OBJ_MISC) check_masks(object);
  }

  void check_masks(xml_node object) const {
    for (const char* name : {"cpuset", "complete_cpuset", "nodeset", "complete_nodeset"}) {
      const bool is_optional = format_ == 1 && std::string_view(name).ends_with("nodeset");
      if (is_optional && !object.attribute(name)) continue;
      if (!is_cpu_mask(attribute_of(object, name))) file_.expected(object, name, "a mask such as 0x000000ff");
    }
  }

  // hwloc interprets attributes according to `type`, so that must come first, but XML tools may have sorted them.
  static void put_type_first(xml_node object, const std::string& type) {
    object.remove_attribute("type");
    object.prepend_attribute("type") = type.c_str();
  }

  XmlFile& file_;
  int format_;
  std::size_t objects_ = 0;
  std::set<std::size_t> nodes_;
};

void keep_children(xml_node parent, std::initializer_list<std::string_view> names) {
  for (xml_node child = parent.first_child(); child;) {
    const xml_node next = child.next_sibling();
    if (std::ranges::count(names, std::string_view(child.name())) == 0) parent.remove_child(child);
    child = next;
  }
}

/// Format 3 stores an OS device's type as a bit mask. Convert it to format 2's enum.
void number_os_devices(xml_node parent) {
  constexpr std::array<std::pair<unsigned, int>, 4> kTypes{{{32, 3}, {8, 5}, {4, 1}, {16, 2}}};
  for (const xml_node object : parent.children("object")) {
    if (pugi::xml_attribute type = object.attribute("osdev_type")) {
      const auto known = std::ranges::find_if(kTypes, [&](auto entry) { return (type.as_uint() & entry.first) != 0; });
      type = known == kTypes.end() ? 0 : known->second;
    }
    number_os_devices(object);
  }
}

/// Lets hwloc 2 load a file from hwloc 3. The formats differ very little in the parts that we read.
void convert_to_format_2(xml_node root) {
  root.attribute("version") = "2.0";
  while (const xml_node info = root.child("info")) root.child("object").prepend_move(info);
  number_os_devices(root);
}

}  // namespace

HwlocTopology load_hwloc_xml(XmlFile& file) {
  const xml_node root = file.root();
  std::string_view version = attribute_of(root, "version");
  const double format = version.empty() ? 1 : take_number(version).value_or(0);
  if (format < 1) file.expected(root, "version", "a format version such as 2.0");
  if (format >= kNewestFormat + 1) {
    file.refuse(root, fmt::format("format version {} is newer than the installed hwloc {} reads; export it again with "
                                  "`lstopo --of xml --export-xml-flags v2`",
                                  attribute_of(root, "version"), HWLOC_VERSION));
  }
  if (!root.child("object")) file.refuse(root, "holds no <object>, so it describes nothing");
  Checker(file, static_cast<int>(format)).check(root);
  if (format >= 3 && kInstalledFormat < 3) convert_to_format_2(root);
  keep_children(root, {"object", "distances2", "distances2hetero", "info"});

  // Serialise it again, because hwloc's built-in parser handles neither comments nor encodings.
  std::ostringstream plain;
  plain << "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!DOCTYPE topology SYSTEM \"hwloc2.dtd\">\n";
  root.print(plain, "");
  auto topology = HwlocTopology::from_xml(plain.str());
  if (!topology) {
    file.refuse(root, fmt::format("hwloc {} refuses this topology; HWLOC_XML_VERBOSE=1 shows why", HWLOC_VERSION));
  }
  return *std::move(topology);
}

}  // namespace railyard
