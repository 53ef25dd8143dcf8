/*
 * This Source Code Form is subject to the terms of the Mozilla Public
 * License, v. 2.0. If a copy of the MPL was not distributed with this
 * file, You can obtain one at http://mozilla.org/MPL/2.0/
 */
#pragma once

#include "Bridging.h"
#include "Int16.h"
#include "Int32.h"
#include "Int64.h"
#include "Int8.h"
#include "Uint16.h"
#include "Uint32.h"
#include "Uint64.h"
#include "Uint8.h"

#include "Float32.h"
#include "Float64.h"

#include "ForeignBytes.h"
#include "ReferenceHolder.h"
#include "RustBuffer.h"
#include "UniffiByteArray.h"
#include "UniffiCallInvoker.h"
#include "UniffiRustCallStatus.h"
#include "UniffiString.h"

#include "RustArcPtr.h"
