#include <JSCRuntime.h>

#include "Engine.h"

std::unique_ptr<facebook::jsi::Runtime> makeRuntime() { return facebook::jsc::makeJSCRuntime(); }
