#include <hermes/hermes.h>

#include "Engine.h"

std::unique_ptr<facebook::jsi::Runtime> makeRuntime() {
  auto config = hermes::vm::RuntimeConfig::Builder().withMicrotaskQueue(true).build();
  return facebook::hermes::makeHermesRuntime(config);
}
