#include "support/support.h"

#include <fstream>

#include "detect/evidence/reader.h"

namespace gpumend {

const Catalog& catalog() {
  static const Catalog built_in = must(Catalog::built_in());
  return built_in;
}

NodeName node_named(std::string_view name) { return must(NodeName::parse(name)); }

Findings read_log(std::string_view text, const std::string& file) {
  static LineFilter filter(catalog());
  EvidenceReader reader(catalog(), filter, file);
  reader.feed(text);
  return reader.finish();
}

std::string xid(unsigned code, std::string_view body, std::string_view bus) {
  return fmt::format("NVRM: Xid (PCI:0000:{}:00): {}, {}\n", bus, code, body);
}

TempFolder::TempFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "gpumend-test-XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make a folder");
  path = pattern;
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

void TempFolder::write(const std::filesystem::path& name, std::string_view text) const {
  std::filesystem::create_directories((path / name).parent_path());
  std::ofstream(path / name) << text;
}

void TempFolder::append(const std::filesystem::path& name, std::string_view text) const {
  std::ofstream(path / name, std::ios::app) << text;
}

}  // namespace gpumend
