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

function notASource(): TalaDBError {
  return new TalaDBError(
    'INVALID_ARGUMENT',
    'A source must be a URL, such as file:///data/site, or an archive with one.',
  )
}

function encodePath(path: string): string {
  return encodeURI(path).replace(/[?#]/g, encodeURIComponent)
}

/** A URL's host and the names in its path, each in one spelling. React Native's `URL` cannot do this. */
function partsOf(url: unknown): string[] {
  if (typeof url !== 'string' || !HOST.test(url)) throw notASource()
  const host = hostOf(url)
  const names = url.slice(host.length).split('/').slice(1)
  if (!ENCODED.test(url))
    return [host.replace(/^[^:]*/, (scheme) => scheme.toLowerCase()), ...names]
  return [
    host.toLowerCase().replace(/^(http:.*):80$|^(https:.*):443$|^(file:\/\/)localhost$/, '$1$2$3'),
    ...names.map((name) => encodePath(decoded(name)).replace(/\//g, '%2F')),
  ]
}

/** The same text for every way of writing a source's URL. */
export function originOf(source: unknown): string {
  const url = typeof source === 'string' ? source : (source as { url?: unknown } | undefined)?.url
  const [host, ...names] = partsOf(url)
  // A query or a fragment is no part of a path, and the source's opener judges it.
  if (/[?#]/.test(url as string)) return (url as string).replace(/\/+$/, '')
  const kept: string[] = []
  for (const name of names) {
    if (name === '..') kept.pop()
    else if (name !== '' && name !== '.') kept.push(name)
  }
  const origin = [host, ...kept].join('/')
  if (origin.endsWith('//')) throw notASource()
  return origin
}

export function isInside(url: string, origin: string): boolean {
  return url.startsWith(`${origin}/`)
}

/** A folder or a site may begin at any depth, so a file's URL does not tell where. */
export function isAtAnyDepth(url: string): boolean {
  return ENCODED.test(url)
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

/** The place in the first of the origins that holds the URL, or else in its host. */
export function placeOf(given: string, origins: string[]): Place {
  const parts = partsOf(given)
  const url = parts.join('/')
  const origin = origins.find((known) => isInside(url, known)) ?? parts[0]!
  const path = url.slice(origin.length)
  return placeIn(origin, ENCODED.test(url) ? decoded(path) : path)
}

/** What cannot be a URL is simply no record's and no source's. */
export function unlessRefused<R>(locate: () => R): R | undefined {
  try {
    return locate()
  } catch {
    return undefined
  }
}
