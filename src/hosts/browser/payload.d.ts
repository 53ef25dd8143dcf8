// scripts/bundle-browser.mjs writes this module.

/** The worker's code. */
export const script: string
/** The engine, gzipped, in base64. Empty in a build that had no WebAssembly toolchain. */
export const wasmGzip: string
