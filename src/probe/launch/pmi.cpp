#include "probe/launch/pmi.h"

#include <stdexcept>
#include <utility>

#include "probe/result.h"

namespace gpumend::probe {
namespace {

// A line is words of the form KEY=VALUE.
std::string pmi_field(std::string_view line, const std::string& key) {
  const std::string spaced = " " + std::string(line);
  const std::size_t found = spaced.find(" " + key + "=");
  if (found == std::string::npos) return "";
  const std::size_t start = found + key.size() + 2;
  return spaced.substr(start, spaced.find(' ', start) - start);
}

}  // namespace

PmiServer::PmiServer(std::size_t nodes, std::size_t ranks_per_node) : finished_(nodes * ranks_per_node) {
  values_["PMI_process_mapping"] = "(vector,(0," + std::to_string(nodes) + "," + std::to_string(ranks_per_node) + "))";
}

std::vector<PmiServer::Reply> PmiServer::take(std::size_t rank, std::string_view line) {
  const auto reply = [rank](const std::string& text) { return std::vector<Reply>{{rank, "cmd=" + text + "\n"}}; };
  const std::string command = pmi_field(line, "cmd");
  if (command == "init" && pmi_field(line, "pmi_version") == "1")
    return reply("response_to_init pmi_version=1 pmi_subversion=1 rc=0");
  if (command == "get_maxes") return reply("maxes kvsname_max=256 keylen_max=64 vallen_max=1024");
  if (command == "get_appnum") return reply("appnum appnum=0");
  if (command == "get_my_kvsname") return reply("my_kvsname kvsname=sweep");
  if (command == "get_universe_size") return reply("universe_size size=" + std::to_string(finished_.size()));
  if (command == "put") {
    values_[pmi_field(line, "key")] = pmi_field(line, "value");
    return reply("put_result rc=0 msg=success");
  }
  if (command == "get") {
    const auto found = values_.find(pmi_field(line, "key"));
    return reply(found == values_.end() ? "get_result rc=-1 msg=not_found value=unknown"
                                        : "get_result rc=0 msg=success value=" + found->second);
  }
  if (command == "barrier_in") {
    at_barrier_.push_back(reply("barrier_out").front());
    return at_barrier_.size() == finished_.size() ? std::exchange(at_barrier_, {}) : std::vector<Reply>();
  }
  if (command == "finalize") {
    finished_.at(rank) = true;
    return reply("finalize_ack");
  }
  const std::string who = "rank " + std::to_string(rank);
  if (command == "abort") throw std::runtime_error(who + " aborted");
  throw std::runtime_error(who + " sent '" + plain(std::string(line.substr(0, 80))) +
                           "', and the launcher speaks only the basic part of PMI 1");
}

}  // namespace gpumend::probe
