#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "drivers/kubernetes/mirror.h"
#include "engine/engine.h"
#include "server/config.h"
#include "server/effects.h"
#include "server/metrics.h"
#include "server/outbox.h"
#include "server/tokens.h"
#include "store/store.h"

namespace gpumend {

// Joins the engine to the store and the drivers, on one thread. It takes all the work that is waiting,
// commits once, and only then starts effects and sends answers. So nothing is done or acknowledged that a
// crash could forget. Of the controllers that share a store, one does this and the others stand by.
class Controller {
 public:
  // Runs on the controller's thread. What it returns is called after the commit, with how that went.
  using AfterCommit = std::function<void(const Result<>&)>;
  using Work = std::function<AfterCommit(Controller&)>;

  struct Setup {
    const Catalog* catalog = nullptr;
    std::function<Result<Config>()> reread;
    Metrics* metrics = nullptr;
    std::shared_ptr<CertificateWatch> certificate;
    Leader self;                                 // its pin is filled in from the certificate
    std::function<void(const Leader&)> follows;  // is told whom to pass calls to; nobody, if it is empty
  };

  struct Office {
    bool leads = false;
    bool store_works = true;
    bool shared = false;
    bool policy_differs = false;  // from that of the leader, behind which it stands by

    bool operator==(const Office&) const = default;
  };

  [[nodiscard]] static Result<std::unique_ptr<Controller>> start(Setup setup, Config config, Store store);
  ~Controller();

  // ---- From any thread.
  void post(Work work);
  [[nodiscard]] Office office() const;
  [[nodiscard]] Keyring& keyring() { return keyring_; }
  [[nodiscard]] const Setup& setup() const { return setup_; }
  [[nodiscard]] const Catalog& catalog() const { return *setup_.catalog; }

  // ---- The rest is for a Work to call.
  [[nodiscard]] tl::expected<void, Refusal> apply(const Event& event);
  [[nodiscard]] const Engine& engine() const { return engine_; }
  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] Store& store() { return store_; }
  // Opens the store again, to be read on any thread.
  [[nodiscard]] std::function<Result<Store>()> reader() const {
    return [address = config_.store] { return Store::open_to_read(address); };
  }
  [[nodiscard]] Time now() const { return now_; }
  // An error while it does not lead or cannot write, and so nothing may change.
  [[nodiscard]] const Result<>& health() const { return health_; }

  // Reads the configuration again. If anything in it is wrong, all of the old one stays.
  [[nodiscard]] Result<> reload(const std::string& actor);
  // Adds these rows to the stored inventory, or replaces it with them.
  [[nodiscard]] Result<> import_inventory(Inventory rows, bool replace, const std::string& actor);
  // Tries a message that was given up once more.
  void resend(Delivery delivery);
  void keep(const TokenBook& book);
  void set_credential(const NodeName& node, const std::string& digest);

 private:
  Controller(Setup setup, Config config, Store store);
  void run(const std::stop_token& stop);
  void turn(const std::vector<Work>& batch);
  void commit();
  // Takes up what follows from `config_` on any controller.
  void take_config();
  void configure(const event::By& by);
  // From any thread.
  void deliver(Event result);
  void reflect();

  // ---- controller_office.cpp: coming to lead, and ceasing to.
  // One try to lead, or to find who does.
  void recover();
  [[nodiscard]] Result<std::optional<Leader>> contend();
  // Throws away what was not committed, and starts the engine again from the store.
  void load();
  [[nodiscard]] Result<> fill_inventory(Config& config);
  void step_down();
  // For a standby, which no command to reload reaches.
  void catch_up();
  // Tells the other threads, and the log, what has changed.
  void publish();
  [[nodiscard]] Leader identity() const;

  Setup setup_;
  Config config_;
  Store store_;
  Lease lease_;
  Keyring keyring_;
  Engine engine_;
  bool loaded_ = false;
  bool started_ = false;
  Time now_;
  Result<> health_ = fail("it has not started");
  std::optional<Leader> other_;  // that leads, while the store works and this one stands by
  Leader followed_;
  bool stood_by_ = false;  // since it last led
  Instant next_recovery_;
  std::vector<Effect> effects_due_;
  std::vector<HistoryEntry> history_due_;
  std::vector<std::pair<Action, RepairState>> endings_due_;
  std::set<NodeName> notices_due_;
  bool mirror_is_stale_ = true;

  mutable std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::vector<Work> waiting_;
  Office office_;
  EffectRunner effects_;  // after the queue, to which its threads post, as do those of the next two
  Outbox outbox_;
  std::unique_ptr<NodeMirror> mirror_;
  std::jthread thread_;
};

}  // namespace gpumend
