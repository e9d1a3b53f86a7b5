#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace gpumend::probe {

struct Part {
  std::string kind = "host";  // as `gpumend diagnose` names kinds
  std::string name;
  std::string pci;
  std::string uuid;
  std::string model;
};

enum class Outcome : std::uint8_t { not_applicable, pass, unknown, error, hung, wrong };

// The result of one test on one part. It says whether the computed values were right. Others judge the speed.
struct Result {
  std::string test;
  Part part;
  Outcome outcome = Outcome::pass;
  std::string detail;
  std::string implementation;              // "builtin", "cublaslt" or "nccl", for a test of GPUs that ran
  std::map<std::string, double> measures;  // a name ends in its unit
  bool load_began = false;                 // for a stress test: the product before the load was right
};
using Results = std::vector<Result>;

constexpr const char* builtin = "builtin";

// Printable ASCII: paths and drivers' messages may hold anything.
[[nodiscard]] std::string plain(std::string text);
[[nodiscard]] std::string as_text(const Result& result);
[[nodiscard]] std::string as_json(const Results& results);

// As a Nagios plugin's: 2 if any failed, else 3 if any could not run or none applied, else 0.
[[nodiscard]] int exit_code(const Results& results);

}  // namespace gpumend::probe
