#pragma once

#include <ReactCommon/CallInvoker.h>
#include <jsi/jsi.h>

#include <memory>
#include <string>

/** Installs another native module in a new runtime. The folder in EXTENSION_DIR defines it. */
void installExtension(facebook::jsi::Runtime &rt,
                      const std::shared_ptr<facebook::react::CallInvoker> &invoker,
                      const std::string &privateFolder);
