#include "topology/formats/xml_file.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "topology/model/limits.hpp"

namespace railyard {

XmlFile::XmlFile(std::string_view text, std::string source) : text_(text), source_(std::move(source)) {
  const pugi::xml_parse_result result = document_.load_buffer(text.data(), text.size());
  if (result.encoding == pugi::encoding_utf16_le || result.encoding == pugi::encoding_utf16_be) {
    bytes_per_character_ = 2;
  }
  if (result.status == pugi::status_no_document_element) {
    fail(ErrorKind::usage, "{}: line 1: not a snapshot in UTF-8, NCCL or RCCL XML, or hwloc XML", source_);
  }
  if (!result) {
    const bool at_end = (result.offset + 2) * bytes_per_character_ >= text.size();
    fail(ErrorKind::usage, "{}: line {}: broken XML: {}{}", source_, line_at(result.offset),
         lowercase(result.description()), at_end ? " at the end of the file, which may be truncated" : "");
  }
  check_elements();
}

// pugixml accepts a second root and a repeated attribute, and we would silently read only the first of each.
void XmlFile::check_elements() const {
  struct Walker : pugi::xml_tree_walker {
    const XmlFile* file = nullptr;

    bool for_each(pugi::xml_node& node) override {
      if (node.type() != pugi::node_element) return true;
      if (depth() == 0 && node != file->root()) file->refuse(node, "a second root element; a file holds one topology");
      if (std::cmp_greater_equal(depth(), kMaxNesting)) {
        file->refuse(node, fmt::format("nested deeper than the limit of {} levels", kMaxNesting));
      }
      std::set<std::string_view> names;
      for (const pugi::xml_attribute attribute : node.attributes()) {
        if (!names.insert(attribute.name()).second)
          file->refuse(node, fmt::format("{} is given twice", attribute.name()));
      }
      return true;
    }
  } walker;
  walker.file = this;
  document_.root().traverse(walker);
}

std::size_t XmlFile::line_at(std::ptrdiff_t offset) const {
  return 1 + std::ranges::count(text_.substr(0, std::max<std::ptrdiff_t>(offset, 0) * bytes_per_character_), '\n');
}

void XmlFile::refuse(pugi::xml_node element, std::string_view reason) const {
  fail(ErrorKind::usage, "{}: line {}: <{:.40}>: {}", source_, line_at(element.offset_debug()), element.name(), reason);
}

void XmlFile::expected(pugi::xml_node element, const char* attribute, std::string_view what) const {
  const pugi::xml_attribute found = element.attribute(attribute);
  if (!found) refuse(element, fmt::format("{} is missing; it must be {}", attribute, what));
  refuse(element, fmt::format("{}=\"{:.80}\" is not {}", attribute, found.value(), what));
}

BusId XmlFile::bus_id(pugi::xml_node element, const char* attribute) const {
  const auto bus = parse_bus_id(attribute_of(element, attribute));
  if (!bus) expected(element, attribute, "a PCI address such as 0000:0c:00.0");
  return *bus;
}

void XmlFile::claim_address(pugi::xml_node element, const BusId& bus) {
  const auto [first, is_new] = devices_.emplace(bus, element);
  if (!is_new) {
    refuse(element, fmt::format("the address {} is already that of the device on line {}", to_string(bus),
                                line_at(first->second.offset_debug())));
  }
  if (++device_count_ > kMaxPciDevices) {
    refuse(element, fmt::format("more PCI devices than the limit of {}", kMaxPciDevices));
  }
}

std::string_view attribute_of(pugi::xml_node element, const char* name) {
  return trim(element.attribute(name).value());
}

}  // namespace railyard
