#include "probe/options.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstdlib>

namespace gpumend::probe {
namespace {

constexpr std::array all_tests{"gpu-compute", "gpu-memory", "gpu-transfer", "gpu-peers", "gpu-all-reduce",
                               "cpu",         "memory",     "storage",      "loopback"};

double number(const std::string& option, const std::string& text, int most) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc{} && end == text.data() + text.size() && value > 0 && value <= most) return value;
  throw std::invalid_argument(option + " takes a number above 0 and up to " + std::to_string(most));
}

std::size_t whole_number(const std::string& name, const std::string& text, std::size_t least, std::size_t most) {
  std::size_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc{} && end == text.data() + text.size() && value >= least && value <= most) return value;
  throw std::invalid_argument(name + " must be a whole number from " + std::to_string(least) + " to " +
                              std::to_string(most));
}

std::string variable(const char* name) {
  const char* const value = ::secure_getenv(name);
  return value == nullptr ? "" : value;
}

constexpr int week = 7 * 86400;

// "8", "16M" or "2GiB"
std::size_t size(const std::string& option, const std::string& text) {
  std::size_t value = 0;
  const char* const last = text.data() + text.size();
  const std::string unit(std::from_chars(text.data(), last, value).ptr, last);
  const std::size_t step = unit.empty() ? 0 : std::string_view("BKMG").find(static_cast<char>(unit.front() & ~32));
  const bool known = step <= 3 && (unit.size() < 2 || unit.substr(1) == "B" || unit.substr(1) == "iB");
  constexpr std::size_t most = std::size_t{4} << 30U;
  if (known && std::has_single_bit(value) && value <= most >> (10 * step) && value << (10 * step) >= 8)
    return value << (10 * step);
  throw std::invalid_argument(option + " takes a power of two from 8 to 4G, such as 64M");
}

// A folder that is misspelt must not pass for a node with no GPU.
std::string folder(const std::string& option, const std::string& text) {
  std::error_code error;
  if (std::filesystem::is_directory(text, error)) return std::filesystem::canonical(text);
  throw std::invalid_argument(option + " takes a folder, and '" + plain(text) + "' is not one");
}

// One argument after another, where a value follows its option after '=' or as the next.
class Arguments {
 public:
  explicit Arguments(std::span<char*> all) : all_(all) {}

  bool next() {
    if (++index >= all_.size()) return false;
    word = all_[index];
    name = word.substr(0, word.find('='));
    return true;
  }

  std::string value() {
    if (name != word) return word.substr(name.size() + 1);
    if (++index == all_.size()) throw std::invalid_argument(name + " needs a value");
    return all_[index];
  }

  std::size_t index = 0;
  std::string word;
  std::string name;

 private:
  std::span<char*> all_;
};

}  // namespace

SweepOptions parse_sweep_options(std::span<char*> arguments) {
  SweepOptions options;
  for (Arguments each(arguments); each.next();) {
    if (each.word == "--json" || each.word == "--help" || each.word == "-h") {
      (each.word == "--json" ? options.json : options.help) = true;
    } else if (each.name == "--min-size" || each.name == "--max-size") {
      (each.name == "--min-size" ? options.min_bytes : options.max_bytes) = size(each.name, each.value());
    } else if (each.name == "--timeout") {
      options.timeout = number(each.name, each.value(), week);
    } else if (each.name == "--driver-root") {
      options.driver_root = folder(each.name, each.value());
    } else if (each.name == "--mpi") {
      options.mpi = each.value();
    } else if (each.name == "--library") {
      options.library = each.value();
      if (options.library != "nccl" && options.library != "mpi")
        throw std::invalid_argument("--library takes nccl or mpi");
    } else {
      throw std::invalid_argument("'" + plain(each.word) + "' is not an option of the sweep; see 'sweep --help'");
    }
  }
  if (options.min_bytes > options.max_bytes) throw std::invalid_argument("--min-size is over --max-size");
  return options;
}

LaunchOptions parse_launch_options(std::span<char*> arguments) {
  LaunchOptions options;
  for (Arguments each(arguments); options.command.empty() && each.next();) {
    if (each.word == "--help" || each.word == "-h") {
      options.help = true;
      return options;
    }
    if (each.name == "--port") {
      options.port = static_cast<std::uint16_t>(whole_number(each.name, each.value(), 1, 65535));
    } else if (each.name == "--timeout") {
      options.timeout = number(each.name, each.value(), week);
    } else if (each.word == "--") {
      options.command.assign(arguments.begin() + static_cast<std::ptrdiff_t>(each.index) + 1, arguments.end());
    } else {
      throw std::invalid_argument("'" + plain(each.word) + "' is not an option of the launcher; see 'launch --help'");
    }
  }
  if (options.command.empty()) throw std::invalid_argument("give the ranks' command after '--'");
  const auto count = [](const char* name, std::size_t least, std::size_t most) {
    return whole_number(name, variable(name), least, most);
  };
  options.nodes = count("GPUMEND_NODES", 1, 64);
  options.index = count("GPUMEND_INDEX", 0, options.nodes - 1);
  options.ranks_per_node = count("GPUMEND_RANKS_PER_NODE", 1, 1024);
  options.secret = variable("GPUMEND_SECRET");
  const auto visible = [](char each) { return each > ' ' && each <= '~'; };
  if (options.secret.size() < 16 || options.secret.size() > 256 || !std::ranges::all_of(options.secret, visible))
    throw std::invalid_argument("GPUMEND_SECRET must be 16 to 256 characters of ASCII, with no space");
  options.address = variable(options.index == 0 ? "GPUMEND_ADDRESS" : "GPUMEND_LEADER");
  if (options.address.empty() && options.index > 0) throw std::invalid_argument("GPUMEND_LEADER is not set");
  if (options.address.empty()) options.address = "0.0.0.0";
  return options;
}

Options parse_options(std::span<char*> arguments) {
  Options options;
  for (Arguments each(arguments); each.next();) {
    const std::string& word = each.word;
    const std::string& name = each.name;
    if (word == "--json") {
      options.json = true;
    } else if (word == "--help" || word == "-h") {
      options.help = true;
    } else if (name == "--seconds") {
      options.effort.seconds = number(name, each.value(), week);
    } else if (name == "--timeout") {
      options.timeout = number(name, each.value(), 10 * week);
    } else if (name == "--deadline") {
      options.deadline = number(name, each.value(), week);
    } else if (name == "--driver-root") {
      options.driver_root = folder(name, each.value());
    } else if (word == "--builtin") {
      options.builtin = true;
    } else if (name == "--memory") {
      options.effort.memory_share = number(name, each.value(), 95) / 100;
    } else if (name == "--storage") {
      options.folders.push_back(each.value());
    } else if (std::ranges::count(all_tests, word) > 0) {
      options.tests.push_back(word);
    } else {
      throw std::invalid_argument("argument " + std::to_string(each.index) +
                                  " is neither a test nor an option; see --help");
    }
  }
  const bool storage = std::ranges::count(options.tests, "storage") > 0;
  if (storage && options.folders.empty()) throw std::invalid_argument("the storage test needs --storage DIR");
  if (options.tests.empty()) {
    options.tests.assign(all_tests.begin(), all_tests.end());
  } else if (!storage && !options.folders.empty()) {
    options.tests.emplace_back("storage");
  }
  // Checking takes time too, and so does going through terabytes of memory.
  if (options.timeout == 0)
    options.timeout =
        (5 * std::max(options.deadline, 60.0)) + (5 * options.effort.seconds) + (7200 * options.effort.memory_share);
  return options;
}

const char* sweep_usage() {
  return R"(Runs all-reduce, all-gather and all-to-all across a job's ranks, and checks every result. Start one rank for
each GPU, with srun or mpiexec.

usage: gpumend-probe sweep [OPTION]...

Options:
  --min-size BYTES    The first size, which is then doubled [8]
  --max-size BYTES    The last [2G]
  --library nccl|mpi  By default NCCL where there are GPUs, and otherwise MPI on the hosts' memory
  --mpi FILE          The MPI library: MPICH's or one with its ABI, or Open MPI's. By default the loader finds it
  --driver-root DIR   Load NVIDIA's libraries only from under this folder
  --timeout N         Seconds after which it is given up [600]
  --json              Print JSON, which 'gpumend diagnose' and the controller judge

Exits with 0 if every result was right, 2 if one was wrong or the network failed, and 3 if it could not run.
)";
}

const char* launch_usage() {
  return R"(Starts this node's ranks of a job that uses MPICH, where no scheduler does. Run it once on each node.

usage: gpumend-probe launch [OPTION]... -- COMMAND...

Options:
  --port N     On which the first node listens until the others have joined [7741]
  --timeout N  Seconds for the nodes to find each other [600]

Environment, as gpumend sets it in a sweep's Kubernetes Jobs:
  GPUMEND_NODES, GPUMEND_RANKS_PER_NODE
  GPUMEND_INDEX    Of this node, from 0
  GPUMEND_SECRET   Only a node that knows it can join
  GPUMEND_LEADER   For the other nodes, the first one's IP address
The first node listens on GPUMEND_ADDRESS, or on all of IPv4 if that is not set.

Exits with the highest exit code of this node's ranks, or with 3 if the job could not go on.
)";
}

const char* usage() {
  return R"(Tests this node's hardware under load. Run it on an idle node.

usage: gpumend-probe [OPTION]... [TEST]...
       gpumend-probe sweep [OPTION]...     across nodes; see 'sweep --help'
       gpumend-probe launch -- COMMAND...  starts a sweep's ranks; see 'launch --help'

Tests; by default all:
  gpu-compute gpu-memory gpu-transfer gpu-peers gpu-all-reduce cpu memory storage loopback

Options:
  --seconds N        Of load, for each test [3]
  --memory PERCENT   Of the free memory, for the memory tests [10]
  --storage DIR      Where the storage test writes; may be repeated
  --deadline N       Seconds after which a GPU that has not finished one step fails as hung [60]. Starting the driver
                     and allocating get three times as long
  --timeout N        Seconds after which a test is given up, with all that follow it
  --builtin          Use the probe's own kernels even where cuBLASLt and NCCL are installed
  --driver-root DIR  Load NVIDIA's libraries only from under this folder. By default the host's own folders are
                     searched, then /run/nvidia/driver and /home/kubernetes/bin/nvidia
  --json             Print JSON, whose speeds 'gpumend diagnose' judges

Exits with 0 if all passed, 2 if any failed, and 3 if any could not run or none applied.
)";
}

}  // namespace gpumend::probe
