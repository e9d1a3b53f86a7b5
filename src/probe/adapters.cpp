#include <algorithm>
#include <fstream>

#include "probe/sweep.h"

namespace gpumend::probe {
namespace {

namespace fs = std::filesystem;

std::string first_line(const fs::path& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

}  // namespace

std::vector<Adapter> adapters_near(const std::string& pci, const fs::path& sys) {
  std::string address = pci;
  std::ranges::transform(address, address.begin(),
                         [](char c) { return c >= 'A' && c <= 'F' ? static_cast<char>(c + 32) : c; });
  std::error_code error;
  const fs::path gpu = fs::canonical(sys / "bus/pci/devices" / address, error);
  // An adapter that shares only a root complex with the GPU is not near it. A virtual machine's flat bus is like that.
  const fs::path roots = fs::weakly_canonical(sys / "devices", error);
  std::ptrdiff_t nearest = std::distance(roots.begin(), roots.end()) + 2;
  std::vector<Adapter> adapters;
  for (const auto& entry : fs::directory_iterator(sys / "class/infiniband", error)) {
    const fs::path& adapter = entry.path();
    const fs::path device = fs::canonical(adapter / "device", error);
    const auto shared =
        std::distance(gpu.begin(), std::mismatch(gpu.begin(), gpu.end(), device.begin(), device.end()).first);
    if (shared < nearest) continue;
    if (shared > nearest) adapters.clear();
    nearest = shared;
    const fs::directory_iterator interface(device / "net", error);
    // A port's GUID is the second half of its first address: fe80:0000:0000:0000:e09d:7303:007a:4bd8.
    const std::string gid = first_line(adapter / "ports/1/gids/0");
    adapters.push_back({.name = adapter.filename(),
                        .interface = interface == fs::directory_iterator() ? "" : interface->path().filename(),
                        .guid = gid.substr(std::min<std::size_t>(20, gid.size()))});
  }
  std::ranges::sort(adapters, {}, &Adapter::name);
  return adapters;
}

}  // namespace gpumend::probe
