#pragma once

#include <string>
#include <string_view>

#include "catalog/catalog.h"
#include "detect/evidence/findings.h"
#include "detect/evidence/line.h"

namespace gpumend {

// A reader uses this to record what it finds about one host. It makes all text printable, and keeps the findings
// bounded.
class Recorder {
 public:
  Recorder(const Catalog& catalog, Findings& findings, std::string_view host = {});

  [[nodiscard]] const Catalog& catalog() const { return *catalog_; }
  [[nodiscard]] Findings& findings() { return *findings_; }

  void understood(std::string_view source);
  void problem(std::string_view text);
  void remark(std::string_view text);

  // Makes a signal without recording it. Its part is of the kind that the signature names.
  [[nodiscard]] Signal make(std::string_view signature, const Line& line, std::string_view detail = {}) const;
  [[nodiscard]] Signal make(const Match& match, const Line& line) const;
  void add(const Signal& signal);
  void add(std::string_view signature, const Component& part, const Line& line, std::string_view detail = {});

  // Does nothing without a value.
  void set(Reading& reading, Measure measure, std::optional<double> value, const Line& line) const;
  // Merges the reading into what is known of its part, and empties `reading`.
  void keep(Reading& reading);

 private:
  const Catalog* catalog_;
  Findings* findings_;
  std::string host_;
};

// The signal that a rule found. It has no host, file or line yet.
[[nodiscard]] Signal signal_of(const Catalog& catalog, const Match& match);

// Compiles an expression that is part of the program, and so is known to be valid.
[[nodiscard]] Pattern pattern(const std::string& expression);

[[nodiscard]] std::optional<PciAddress> to_pci(std::string_view text);

}  // namespace gpumend
