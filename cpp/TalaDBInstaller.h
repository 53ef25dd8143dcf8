#pragma once

#include <ReactCommon/CallInvoker.h>
#include <jsi/jsi.h>

#include <cstdint>
#include <memory>

namespace taladb {

class Sessions;

/**
 * The native half of the TurboModule, the same on every platform. One belongs to each instance of
 * the module, and so to one JS runtime.
 *
 * The runtime's sessions close at the first of three events: `invalidate`, the destruction of this
 * object, and the destruction of the runtime.
 */
class Installer {
 public:
  Installer();
  ~Installer();
  Installer(const Installer &) = delete;
  Installer &operator=(const Installer &) = delete;

  /**
   * Installs the bindings if that is still to do, and returns the number of a new session. Each
   * copy of the client in a runtime asks for its own. Call it on the JS thread.
   */
  uint32_t openSession(facebook::jsi::Runtime &runtime,
                       std::shared_ptr<facebook::react::CallInvoker> invoker);

  /** Silences the sessions and releases what they hold. Safe on any thread, and harmless twice. */
  void invalidate();

 private:
  const std::shared_ptr<Sessions> sessions_;
  bool installed_ = false;
};

}  // namespace taladb
