// Record URLs: a source's URL, which is the record's origin, and then a path inside the source.

import { TalaDBError } from 'taladb'

export interface Place {
  origin: string
  /** Starts with a slash, and is not percent-encoded. */
  path: string
  url: string
}

const HOST = /^[a-z][a-z0-9+.-]*:\/\/[^/]*/i
/** In these a path is percent-encoded. Other schemes take it as it is. */
const ENCODED = /^(file|https?):/i

export function hostOf(url: string): string {
  return HOST.exec(url)?.[0] ?? ''
}

export function originOf(source: unknown): string {
  const url = typeof source === 'string' ? source : (source as { url?: unknown } | undefined)?.url
  if (typeof url === 'string' && HOST.test(url)) return url.replace(/([^/])\/+$/, '$1')
  throw new TalaDBError(
    'INVALID_ARGUMENT',
    'A source must be a URL, such as file:///data/site, or an archive with one.',
  )
}

function encodePath(path: string): string {
  return encodeURI(path).replace(/[?#]/g, encodeURIComponent)
}

/** Throws if the path could lead outside its source. */
export function placeIn(origin: string, given: string): Place {
  const path = String(given).replace(/^\/?/, '/')
  if (/\/(\.\.?)?(\/|$)|[\\\0]/.test(path)) {
    throw new TalaDBError(
      'INVALID_ARGUMENT',
      `${JSON.stringify(path)} is not the path of a file inside ${origin}.`,
    )
  }
  return { origin, path, url: origin + (ENCODED.test(origin) ? encodePath(path) : path) }
}

function decoded(path: string): string {
  try {
    return decodeURIComponent(path)
  } catch {
    // A percent sign that begins no escape is part of the name.
    return path
  }
}

/** A source's URL may have a path of its own, so the longest known origin decides. */
export function placeOf(url: string, origins: Iterable<string>): Place {
  let origin = hostOf(originOf(url))
  for (const known of origins) {
    if (known.length > origin.length && url.startsWith(`${known}/`)) origin = known
  }
  const path = url.slice(origin.length)
  return placeIn(origin, ENCODED.test(url) ? decoded(path) : path)
}
