// Runs full-disk.mjs on a small tmpfs that only it can see. Needs Linux, and user namespaces.
import { spawnSync } from 'node:child_process'
import { mkdtempSync, rmdirSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

const disk = mkdtempSync(join(tmpdir(), 'taladb-disk-'))
const tests = fileURLToPath(new URL('full-disk.mjs', import.meta.url))
const script = 'mount -t tmpfs -o size=16m tmpfs "$1" && exec "$2" "$3" "$1"'
const { status, error } = spawnSync(
  'unshare',
  ['--map-root-user', '--mount', 'sh', '-c', script, 'sh', disk, process.execPath, tests],
  { stdio: 'inherit', timeout: 120_000 },
)
rmdirSync(disk)
if (status !== 0) {
  console.error(`The full-disk tests failed, or unshare could not mount a tmpfs. ${error ?? ''}`)
  process.exitCode = 1
}
