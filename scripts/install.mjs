import { createHash } from 'node:crypto'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { node, root, StepFailed } from './shell.mjs'

/** Installs the locked dependencies, unless this lock file is the one last installed. */
export function install() {
  const lock = readFileSync(join(root, 'package-lock.json'))
  const wanted = createHash('sha256').update(lock).digest('hex')
  const stamp = join(root, 'node_modules', '.installed-lock')
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === wanted) return

  const npm = process.env.npm_execpath
  if (!npm) throw new StepFailed('Start this through npm, as in "npm run build".')
  console.log('Installing the dependencies')
  const flags = ['--include=dev', '--no-save', '--ignore-scripts', '--no-audit', '--no-fund']
  node(npm, ['install', ...flags, '--loglevel=error'])
  writeFileSync(stamp, wanted)
}
