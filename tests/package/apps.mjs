// Throwaway apps outside the checkout, and the programs that run in them.
import { execFile } from 'node:child_process'
import { cpSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { root } from '../../scripts/shell.mjs'

export const scratch = mkdtempSync(join(tmpdir(), 'taladb-package-'))
process.on('exit', () => rmSync(scratch, { recursive: true }))

// `npm run` describes the checkout in these, and a child npm would take it for its own project.
const INHERITED = /^npm_(package_|lifecycle_|config_(local_)?prefix$)/
const environment = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !INHERITED.test(name)),
)

/** Resolves to `{ stdout, stderr }`. It does not block, since the receiver is in this process. */
export function exec(cwd, program, args, env = {}) {
  const options = { cwd, env: { ...environment, ...env }, maxBuffer: Infinity, timeout: 900_000 }
  return promisify(execFile)(program, args, options)
}

export const node = (cwd, args, env) => exec(cwd, process.execPath, args, env)

export const npm = (cwd, args, env) =>
  node(cwd, [process.env.npm_execpath, '--no-audit', '--no-fund', ...args], env)

export function createApp(template, name) {
  const folder = join(scratch, name)
  cpSync(join(root, 'tests/package', template), folder, { recursive: true })
  return folder
}
