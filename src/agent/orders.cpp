#include "agent/orders.h"

#include <fcntl.h>
#include <unistd.h>

#include "agent/repair.h"
#include "model/request.h"
#include "platform/log.h"

namespace gpumend {
namespace {

// Tools hang on a faulty GPU, and the repair waits for them, so they get little time.
constexpr Duration for_a_tool = 15s;
constexpr Duration for_a_command = 1min;

void keep_end(std::string& text) { text.erase(0, text.size() - std::min(text.size(), max_saved_evidence_bytes)); }

// The device gives one record at each read, and an error where some were overwritten.
std::string kernel_log(const NodeView& node) {
  const auto log = open_file(node.root / "dev/kmsg", O_RDONLY | O_NONBLOCK);
  if (!log) return log.error().message;
  if (!node.real()) ::lseek(log->get(), -static_cast<off_t>(max_saved_evidence_bytes), SEEK_END);
  std::string text;
  std::array<char, 8192> buffer{};
  for (int reads = 0; reads < 1'000'000; ++reads) {
    const ssize_t size = ::read(log->get(), buffer.data(), buffer.size());
    if (size == 0 || (size < 0 && errno != EPIPE)) break;
    if (size > 0) text.append(buffer.data(), static_cast<std::size_t>(size));
    if (text.size() > 2 * max_saved_evidence_bytes) keep_end(text);
  }
  return text;
}

void collect(const RepairOrders::Setup& setup, std::uint64_t repair, const std::stop_token& stop) {
  const NodeView& node = *setup.node;
  Controllers client = setup.controllers.another();
  const auto send = [&](const std::string& name, std::string text) {
    keep_end(text);
    if (stop.stop_requested()) return;
    const auto reply =
        client.send(fmt::format("/api/v1/agent/exhibits?repair={}&name={}", repair, percent_encoded(name)),
                    setup.credential, text, stop);
    if (!reply || !reply->ok()) log_warning(fmt::format("the controller did not take the evidence {}", name));
  };
  const auto send_output = [&](const std::string& name, Invocation invocation) {
    invocation.folder = node.settings.folder;
    invocation.max_output_bytes = max_saved_evidence_bytes;
    invocation.keeps_end = true;
    const auto done = run_process(invocation, stop);
    if (!done) return send(name, done.error().message);
    send(name, done->output + done->errors + (done->succeeded() ? "" : fmt::format("\n{} {}\n", name, done->ending)));
  };
  send("kernel-log", kernel_log(node));
  if (const Invocation smi = node.command({"nvidia-smi", "-q"}, for_a_tool);
      find_program(smi.arguments.front()) && !node.settings.evidence.contains("nvidia-smi"))
    send_output("nvidia-smi", smi);
  for (const auto& [name, command] : node.settings.evidence)
    send_output(name, {.arguments = command, .timeout = for_a_command});
}

}  // namespace

RepairOrders::RepairOrders(Setup setup) : setup_(std::move(setup)) {
  if (!present(setup_.undo_file)) return;
  repairing_.start([this](const std::stop_token&) {
    const Result<> restored = restore_after_reset(*setup_.node, setup_.undo_file);
    return LocalOutcome{.detail = restored ? "" : restored.error().message};
  });
}

void RepairOrders::advance() {
  if (const auto repair = collecting_.take()) {
    collected_ = repair;
    news_ = true;
  }
  if (auto outcome = repairing_.take()) {
    if (!outcome->detail.empty()) log_warning(fmt::format("repair {}: {}", outcome->repair, outcome->detail));
    outcome_ = std::move(outcome);
    news_ = true;
  }
}

void RepairOrders::add_to(AgentReport& report) {
  report.collected = collected_;
  report.acted = outcome_;
  news_ = false;
}

void RepairOrders::apply_orders(const AgentOrders& orders, const std::string& boot, AgentState& state,
                                const std::function<void()>& save) {
  if (orders.collect != collected_) collected_.reset();
  if (!orders.collect && collecting_.busy()) collecting_.cancel();
  if (orders.collect && !collected_ && !collecting_.busy()) {
    collecting_.start([this, repair = *orders.collect](const std::stop_token& stop) {
      collect(setup_, repair, stop);
      return repair;
    });
  }

  // A controller that was restored gives the same ids again, so a repair that is over must be forgotten.
  if (!orders.repair && !repairing_.busy() && !news_) {
    outcome_.reset();
    if (!std::exchange(state.last_repair, "").empty()) save();
  }
  if (!orders.repair || repairing_.busy()) return;
  const LocalRepair& repair = *orders.repair;
  if (repair.boot != boot || (outcome_ && outcome_->repair == repair.id)) return;
  if (const std::string mark = fmt::format("{} {}", boot, repair.id); std::exchange(state.last_repair, mark) == mark) {
    outcome_ = {repair.id, ActionOutcome::failed, "the agent restarted while it ran"};
    news_ = true;
    return;
  }
  save();
  repairing_.start([this, repair](const std::stop_token& stop) {
    return repair_node(*setup_.node, repair, setup_.undo_file, stop);
  });
}

}  // namespace gpumend
