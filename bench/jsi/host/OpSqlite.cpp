#include <OPSqlite.hpp>

#include "Extension.h"

void installExtension(facebook::jsi::Runtime &rt,
                      const std::shared_ptr<facebook::react::CallInvoker> &invoker,
                      const std::string &privateFolder) {
  opsqlite::install(rt, invoker, privateFolder.c_str(), "");
}
