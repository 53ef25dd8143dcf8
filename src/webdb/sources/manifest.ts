// The list of a static site's files: { "format": 1, "files": { "/path.json": "<hash>" } }.

import { sha256 } from '@noble/hashes/sha2'
import { bytesToHex } from '@noble/hashes/utils'
import { TalaDBError } from 'taladb'
import { isRecord } from '../records'

export const MANIFEST = '/taladb-manifest.json'
export const MAX_MANIFEST_BYTES = 64 * 1024 * 1024
const FORMAT = 1

/** Of the text as UTF-8 without a byte order mark, which some hosts' `fetch` drops. */
export function hashOf(text: string): string {
  return bytesToHex(sha256(text.replace(/^\ufeff/, '')))
}

export function toManifest(hashes: Map<string, string>): string {
  const files = Object.fromEntries([...hashes].sort(([a], [b]) => (a < b ? -1 : 1)))
  return `${JSON.stringify({ format: FORMAT, files }, null, 2)}\n`
}

/** Paths are checked when they are read, so that one bad entry does not hide the rest. */
export function parseManifest(text: string, url: string): Map<string, string> {
  let cause: unknown
  try {
    const { format, files } = JSON.parse(text.replace(/^\ufeff/, '')) as Record<string, unknown>
    if (format === FORMAT && isRecord(files))
      return new Map(
        Object.entries(files).map(([path, hash]) => [path.replace(/^\/?/, '/'), String(hash)]),
      )
  } catch (error) {
    cause = error
  }
  throw new TalaDBError(
    'IO_ERROR',
    `${url} is not a manifest of format ${FORMAT}. Write it with "taladb manifest <folder>".`,
    { cause },
  )
}
