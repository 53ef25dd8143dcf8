// Calls on an archive, which may be synchronous, give bytes for text, and have errors of its own.

import { notFound, textOf } from './sources/files'
import { isBadRecord } from './store'
import type { Archive } from './types'

export function isMissing(error: unknown): boolean {
  return (error as Error | undefined)?.name === 'TimeoutError'
}

export function isNotFound(error: unknown): boolean {
  const { name, code, notFound } = {
    ...(error as object),
    name: (error as Error | undefined)?.name,
  } as Record<string, unknown>
  return name === 'NotFoundError' || code === 'ENOENT' || notFound === true
}

export async function readText(archive: Archive, path: string): Promise<string> {
  const content: unknown = await archive.readFile(path)
  if (typeof content === 'string') return content
  if (content === undefined || content === null) throw notFound(path)
  return textOf(content as Uint8Array)
}

/** The result of a call on a file, or undefined if it failed because there is no such file. */
export async function unlessAbsent<T>(
  archive: Archive,
  path: string,
  call: () => Promise<T>,
): Promise<T | undefined> {
  try {
    return await call()
  } catch (error) {
    if (isNotFound(error)) return undefined
    if (isMissing(error) || isBadRecord(error)) throw error
    // Archives have no common way of saying that a file does not exist, so the listing decides.
    if ((await archive.readdir('/', { recursive: true })).includes(path.slice(1))) throw error
    return undefined
  }
}

export function readIfPresent(archive: Archive, path: string): Promise<string | undefined> {
  return unlessAbsent(archive, path, () => readText(archive, path))
}
