import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import type { Context } from '../suite/harness/case'

/**
 * Runs a file of tests/node/programs in a process of its own, with `input` as JSON in its first
 * argument. The process is killed after the test if it still runs.
 */
export function startProgram(t: Context, file: string, input: unknown) {
  const path = join(__dirname, '../node/programs', file)
  const child = spawn(process.execPath, [path, JSON.stringify(input)])
  let stdout = ''
  let stderr = ''
  child.stdout.setEncoding('utf8').on('data', (text) => (stdout += text))
  child.stderr.setEncoding('utf8').on('data', (text) => (stderr += text))

  const lines = () => stdout.split('\n').slice(0, -1)
  const ended = once(child, 'close').then(([code, signal]) => ({
    exit: code ?? signal,
    lines: lines(),
    stderr,
  }))
  const kill = () => {
    child.kill('SIGKILL')
    return ended
  }
  t.defer(kill)

  const printed = (count: number) =>
    t.until(() => {
      if (child.exitCode !== null) throw new Error(`${file} ended early: ${stderr}`)
      return lines().length >= count
    }, `line ${count} of ${file}`)

  return { ended, kill, printed, endInput: () => child.stdin.end() }
}
