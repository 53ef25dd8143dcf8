// The globals that React Native gives an app, as far as TalaDB and its tests use them. A bundle's
// entry imports this first. `globalThis.platform` comes from host/App.cpp.
import './timers'
import './network'
import 'whatwg-fetch'
import { AbortController, AbortSignal } from 'abort-controller/dist/abort-controller'
import base64 from 'base-64'

const { platform } = globalThis

const log = (...parts) => platform.log(parts.map(String).join(' '))
const assert = (holds, ...parts) => holds || log('Assertion failed:', ...parts)

Object.assign(globalThis, {
  AbortController,
  AbortSignal,
  console: { assert, debug: log, log, info: log, warn: log, error: log },
  performance: { now: platform.now },
})

if (globalThis.HermesInternal) {
  globalThis.HermesInternal.enablePromiseRejectionTracker({
    allRejections: true,
    onUnhandled(_id, error) {
      throw new Error(`Unhandled rejection: ${error?.stack ?? error}`)
    },
  })
} else {
  // Hermes has these built in.
  Object.assign(globalThis, {
    atob: base64.decode,
    btoa: base64.encode,
    TextEncoder: class {
      encode(text) {
        return new Uint8Array(platform.encode(text))
      }
    },
  })
}
