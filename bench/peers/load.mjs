// The peers have a folder of their own, since a package.json in bench/ would keep the benchmarks
// from importing 'taladb' by name.
import { existsSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'
import { install } from '../../scripts/install.mjs'
import { root, run } from '../../scripts/shell.mjs'

const here = join(root, 'bench/peers')

/** Compiles better-sqlite3's addon, which takes minutes, so only a benchmark that needs it asks. */
export function buildBetterSqlite3() {
  install(here)
  const cwd = join(here, 'node_modules/better-sqlite3')
  if (existsSync(join(cwd, 'build/Release/better_sqlite3.node'))) return
  // The headers that come with Node.js, so that nothing is downloaded.
  const env = { npm_config_nodedir: dirname(dirname(process.execPath)), ...process.env }
  console.error('Compiling better-sqlite3, once.')
  run('npm', ['run', 'build-release'], { cwd, env, stdio: ['ignore', 'ignore', 'inherit'] })
}

export function requirePeer(name) {
  install(here)
  return createRequire(import.meta.url)(name)
}
