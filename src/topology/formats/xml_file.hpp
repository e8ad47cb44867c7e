#pragma once

#include <cstddef>
#include <map>
#include <pugixml.hpp>
#include <string>
#include <string_view>

#include "topology/model/machine.hpp"

namespace railyard {

/// A parsed XML file, checked for form and nesting. Its errors name the file and the line. `text` must outlive it.
class XmlFile {
 public:
  XmlFile(std::string_view text, std::string source);

  pugi::xml_node root() const { return document_.document_element(); }

  [[noreturn]] void refuse(pugi::xml_node element, std::string_view reason) const;
  [[noreturn]] void expected(pugi::xml_node element, const char* attribute, std::string_view what) const;

  /// Refuses an attribute that is missing or is no PCI address.
  BusId bus_id(pugi::xml_node element, const char* attribute) const;

  /// Refuses a second device at one address, and more devices than the limit.
  void claim_address(pugi::xml_node element, const BusId& bus);

  /// Frees the addresses for the file's next host. The limit is on the whole file.
  void release_addresses() { devices_.clear(); }

 private:
  std::size_t line_at(std::ptrdiff_t offset) const;
  void check_elements() const;

  std::string_view text_;
  std::string source_;
  pugi::xml_document document_;
  std::size_t bytes_per_character_ = 1;
  std::map<BusId, pugi::xml_node> devices_;
  std::size_t device_count_ = 0;
};

/// Without the spaces around it; empty if it is absent.
std::string_view attribute_of(pugi::xml_node element, const char* name);

}  // namespace railyard
