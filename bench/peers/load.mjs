// The peers have a folder of their own, since a package.json in bench/ would keep the benchmarks
// from importing 'taladb' by name.
import { createHash } from 'node:crypto'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { root, run } from '../../scripts/shell.mjs'

const here = join(root, 'bench/peers')

/** Loads a library of this folder's package.json, after installing them if their lock file has changed. */
export function requirePeer(name) {
  const wanted = createHash('sha256')
    .update(readFileSync(join(here, 'package-lock.json')))
    .digest('hex')
  const stamp = join(here, 'node_modules/.installed-lock')
  if (!existsSync(stamp) || readFileSync(stamp, 'utf8') !== wanted) {
    run('npm', ['ci', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'], {
      cwd: here,
    })
    writeFileSync(stamp, wanted)
  }
  return createRequire(import.meta.url)(name)
}
