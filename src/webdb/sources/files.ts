// What the built-in archives have in common.

import { TalaDBError } from 'taladb'
import type { ActivityStream, WebDBOptions } from '../types'

const DEFAULT_POLL_MS = 60_000
/** Timers take anything longer as 1 ms. */
const LONGEST_DELAY_MS = 2 ** 31 - 1

export function delayOf(option: string, ms: number): number {
  if (ms >= 1) return Math.min(ms, LONGEST_DELAY_MS)
  throw new TalaDBError('INVALID_ARGUMENT', `"${option}" must be 1 or more, not ${ms}.`)
}

export function pollDelay({ pollMs = DEFAULT_POLL_MS }: WebDBOptions): number {
  return delayOf('pollMs', pollMs)
}

/** A stream that says only that something has changed. `start` gives the function that stops it. */
export function activity(start: (changed: () => void) => () => void): ActivityStream {
  const listeners: ((event: { path: string }) => void)[] = []
  const stop = start(() => listeners.forEach((listener) => listener({ path: '/' })))
  return {
    addEventListener: (type, listener) => void (type === 'changed' && listeners.push(listener)),
    close() {
      listeners.length = 0
      stop()
    },
  }
}

export function textOf(bytes: Uint8Array): string {
  const decoder = new TextDecoder('utf-8', { fatal: true })
  try {
    return decoder.decode(bytes)
  } catch (cause) {
    throw new TalaDBError('INVALID_DOCUMENT', 'The file is not UTF-8. Save it as UTF-8.', { cause })
  }
}

export function notFound(path: string): Error {
  return Object.assign(new Error(`There is no file ${JSON.stringify(path)}.`), {
    name: 'NotFoundError',
  })
}

/** Says that the source cannot be reached for now. */
export function unreachable(message: string, cause?: unknown): Error {
  return Object.assign(new Error(message, { cause }), { name: 'TimeoutError' })
}

/** Paths as `readdir` gives them: without the leading slash, and with their folders. */
export function withFolders(paths: Iterable<string>): string[] {
  const names = new Set<string>()
  for (const path of paths) {
    const parts = path.split('/').slice(1)
    parts.forEach((_, at) => names.add(parts.slice(0, at + 1).join('/')))
  }
  return [...names].sort()
}

export function isWithin(path: string, top: string): boolean {
  return path === top || path.startsWith(`${top}/`)
}

export function inTime<T>(work: Promise<T>, ms: number, url: string): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(unreachable(`${url} gave no answer in ${ms} ms.`)), ms)
    void work.then(resolve, reject).then(() => clearTimeout(timer))
  })
}
