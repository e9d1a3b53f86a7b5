#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "drivers/kubernetes/mirror.h"
#include "engine/engine.h"
#include "server/config.h"
#include "server/effects.h"
#include "server/outbox.h"
#include "store/store.h"

namespace gpumend {

// Joins the engine to the store and the drivers, on one thread. It takes all the work that is waiting,
// commits once, and only then starts effects and sends answers. So nothing is done or acknowledged that a
// crash could forget.
class Controller {
 public:
  // Runs on the controller's thread. What it returns is called after the commit, with how that went.
  using AfterCommit = std::function<void(const Result<>&)>;
  using Reread = std::function<Result<Config>()>;
  using Work = std::function<AfterCommit(Controller&)>;

  [[nodiscard]] static Result<std::unique_ptr<Controller>> start(const Catalog& catalog, Config config, Reread reread,
                                                                 Store store);
  ~Controller();

  // From any thread.
  void post(Work work);

  // ---- The rest is for a Work to call.
  [[nodiscard]] tl::expected<void, Refusal> apply(const Event& event);
  [[nodiscard]] const Engine& engine() const { return engine_; }
  [[nodiscard]] const Catalog& catalog() const { return *catalog_; }
  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] Store& store() { return store_; }
  // Opens the store again, to be read on any thread.
  [[nodiscard]] std::function<Result<Store>()> reader() const {
    return [file = config_.store_file()] { return Store::open_as_it_is(file); };
  }
  [[nodiscard]] Time now() const { return now_; }
  // An error while the store cannot be written, and so nothing may change.
  [[nodiscard]] const Result<>& health() const { return health_; }

  // Reads the configuration again. If anything in it is wrong, all of the old one stays.
  [[nodiscard]] Result<> reload(const std::string& actor);
  // Adds these rows to the stored inventory, or replaces it with them.
  [[nodiscard]] Result<> import_inventory(Inventory rows, bool replace, const std::string& actor);

  // Tries a message that was given up once more.
  void resend(Delivery delivery);

  [[nodiscard]] const NodeName* holder_of(const std::string& credential_digest) const;
  [[nodiscard]] const Caller* caller_of(const std::string& token_digest) const;
  void set_credential(const NodeName& node, const std::string& digest);

 private:
  Controller(const Catalog& catalog, Config config, Reread reread, Store store);
  void run(const std::stop_token& stop);
  void turn(const std::vector<Work>& batch);
  // Throws away what was not committed, and starts the engine again from the store.
  void load();
  void commit();
  [[nodiscard]] Result<> fill_inventory(Config& config);
  void configure(const event::By& by);
  // From any thread.
  void deliver(Event result);
  void reflect();

  const Catalog* catalog_;
  Config config_;
  Reread reread_;
  Store store_;
  Engine engine_;
  std::map<std::string, NodeName> holders_;
  std::map<NodeName, std::string> digests_;
  Time now_;
  Result<> health_;
  Time next_recovery_;
  std::vector<Effect> effects_due_;
  std::vector<HistoryEntry> history_due_;
  std::set<NodeName> notices_due_;
  bool mirror_is_stale_ = true;

  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::vector<Work> waiting_;
  EffectRunner effects_;  // after the queue, to which its threads post, as do those of the next two
  Outbox outbox_;
  std::unique_ptr<NodeMirror> mirror_;
  std::jthread thread_;
};

}  // namespace gpumend
