#pragma once

#include <jsi/jsi.h>

#include <memory>

/** Defined once for each JavaScript engine. The build links one of them. */
std::unique_ptr<facebook::jsi::Runtime> makeRuntime();
