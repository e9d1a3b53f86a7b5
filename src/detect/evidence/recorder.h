#pragma once

#include <string>
#include <string_view>

#include "catalog/catalog.h"
#include "detect/evidence/findings.h"

namespace gpumend {

// With its labels and the blanks around it removed.
struct Line {
  std::string_view text;
  std::uint64_t number = 0;
};

// A line that is kept for later.
struct Quote {
  Quote() = default;
  explicit Quote(const Line& line) : text(line.text.substr(0, 1000)), number(line.number) {}
  [[nodiscard]] Line line() const { return {text, number}; }

  std::string text;
  std::uint64_t number = 0;
};

// Where a reader puts what it finds about one host. It makes all text printable, and keeps the findings bounded.
class Recorder {
 public:
  Recorder(const Catalog& catalog, Findings& findings, std::string_view host = {});

  [[nodiscard]] const Catalog& catalog() const { return *catalog_; }
  [[nodiscard]] Findings& findings() { return *findings_; }

  void understood(std::string_view source);
  void problem(std::string_view text);
  void remark(std::string_view text);

  // A signal that is not yet recorded. A part with no kind of its own takes the signature's.
  [[nodiscard]] Signal make(std::string_view signature, const Line& line, std::string_view detail = {}) const;
  [[nodiscard]] Signal make(const Match& match, const Line& line) const;
  void add(const Signal& signal);
  void add(std::string_view signature, const Component& part, const Line& line, std::string_view detail = {});

  // Does nothing without a value.
  void set(Reading& reading, Measure measure, std::optional<double> value, const Line& line) const;
  // Joins it to what is known of its part, and leaves it empty.
  void keep(Reading& reading);

 private:
  const Catalog* catalog_;
  Findings* findings_;
  std::string host_;
};

// The signal that a rule found, with no place yet.
[[nodiscard]] Signal signal_of(const Catalog& catalog, const Match& match);

// For an expression that is part of the program.
[[nodiscard]] Pattern pattern(const std::string& expression);

[[nodiscard]] std::optional<PciAddress> to_pci(std::string_view text);

}  // namespace gpumend
