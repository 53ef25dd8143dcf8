#pragma once

#include <jsi/jsi.h>

#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "EventLoop.h"
#include "TalaDBInstaller.h"

class Http;

/** One run of an app: a JS runtime on its own thread, with its instance of the TurboModule. */
class App {
 public:
  struct Options {
    std::string bundlePath;
    std::string privateFolder;
    bool withModule;
    /** Takes a line from JavaScript, on the JS thread. */
    std::function<void(const std::string &)> print;
  };

  explicit App(Options options);
  ~App();

  /** Gives JavaScript a line. */
  void post(std::string line);
  /** Invalidates the TurboModule from the calling thread, while JavaScript runs on. */
  void invalidate();
  /** Destroys the runtime and leaves the TurboModule as it is. Harmless twice. */
  void destroy();

 private:
  void run();
  facebook::jsi::Object platform(facebook::jsi::Runtime &rt, Http &http);
  facebook::jsi::Object turboModule(facebook::jsi::Runtime &rt);

  const Options options_;
  const std::shared_ptr<EventLoop> loop_ = std::make_shared<EventLoop>();
  taladb::Installer installer_;
  std::thread thread_;
};
