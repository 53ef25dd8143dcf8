import { mkdirSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join, resolve } from 'node:path'
import { install } from '../../scripts/install.mjs'
import { root, run } from '../../scripts/shell.mjs'

const here = join(root, 'tests/jsi')
const modules = join(here, 'node_modules')
const output = join(root, 'build/jsi')
const require = createRequire(import.meta.url)

function metroConfig() {
  const { getDefaultConfig, mergeConfig } = require('@react-native/metro-config')
  const escapedRoot = resolve(root).replace(/[^\w/]/g, '\\$&')
  return mergeConfig(getDefaultConfig(here), {
    watchFolders: [resolve(root)],
    cacheStores: ({ FileStore }) => [new FileStore({ root: join(output, 'metro-cache') })],
    maxWorkers: 1,
    reporter: { update() {} },
    resolver: {
      useWatchman: false,
      // Hiding the root's packages proves that the built entry needs none of them.
      blockList: new RegExp(`^${escapedRoot}/(?:build|example|node_modules|target)/`),
      nodeModulesPaths: [modules],
      extraNodeModules: { taladb: resolve(root) },
      resolveRequest: (context, name, platform) =>
        name === 'react-native'
          ? { type: 'sourceFile', filePath: join(here, 'app/platform/react-native.js') }
          : context.resolveRequest(context, name, platform),
    },
    serializer: { getModulesRunBeforeMainModule: () => [], getPolyfills: () => [] },
  })
}

/** Bundles an entry as a release build does, and returns the path of build/jsi/<name>.js. */
export async function buildBundle(entry, name) {
  install(here)
  const { runBuild } = require('metro')
  const out = join(output, `${name}.js`)
  mkdirSync(output, { recursive: true })
  await runBuild(metroConfig(), { entry, out, platform: 'android', dev: false, minify: false })
  return out
}

/** Compiles a bundle as a release build does, and returns the path of the bytecode. */
export function compileBytecode(bundle) {
  const hermesc = join(modules, 'hermes-compiler/hermesc/linux64-bin/hermesc')
  const bytecode = bundle.replace(/\.js$/, '.hbc')
  run(hermesc, ['-O', '-w', '-emit-binary', '-out', bytecode, bundle])
  return bytecode
}
