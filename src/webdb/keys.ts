// Keys as strings whose order, in the engine and in JavaScript alike, is the order of the keys.
//
// A stored key ends with its record's URL. So every one is unique, ties come in the order of their
// URLs, and a page can start right after the last key of the page before.

import { TalaDBError } from 'taladb'

/** Greater than any character of a key. */
export const TOP = '\u{10ffff}'
const END = '\0'
/** The engine's limit on nesting. It refuses a record that holds a deeper array. */
const DEEPEST = 100

/** From `low`, inclusive, to `high`, exclusive. */
export type Range = readonly [low: string, high: string]

export const EVERYTHING: Range = ['0', TOP]

const bits = new DataView(new ArrayBuffer(8))

function encodeNumber(number: number): string {
  bits.setFloat64(0, number + 0)
  const flip = number < 0 ? -1 : 0
  const hex = (word: number): string => (word >>> 0).toString(16).padStart(8, '0')
  return hex(bits.getUint32(0) ^ (flip || 1 << 31)) + hex(bits.getUint32(4) ^ flip)
}

/**
 * Keeps JavaScript's order of UTF-16 units, in which 'B\uffff' lies past 'B😀'. Half a surrogate
 * pair counts as U+FFFD, which is what the stored record holds.
 */
export function encodeText(text: string): string {
  // eslint-disable-next-line no-control-regex
  return text.replace(/[\ud800-\udbff][\udc00-\udfff]|[\0\x01\ud800-\uffff]/g, (units) => {
    const code = units.charCodeAt(0)
    if (code < 2) return String.fromCharCode(1, code + 1)
    if (units.length === 1) return String.fromCodePoint(0x10000 + (code < 0xe000 ? 0xfffd : code))
    return String.fromCodePoint(0x10000 + code, 0x10000 + units.charCodeAt(1))
  })
}

/** Undefined for what is no key, such as null or an object. No key is a prefix of another. */
export function encodeKey(key: unknown, depth = 0): string | undefined {
  if (typeof key === 'string') return `4${encodeText(key)}${END}`
  if (typeof key === 'boolean') return key ? '11' : '10'
  // As bounds, the infinities lie beyond keys of every type.
  if (key === -Infinity) return '0'
  if (key === Infinity) return '9'
  if (typeof key === 'number') return Number.isNaN(key) ? undefined : `2${encodeNumber(key)}`
  if (Array.isArray(key)) {
    if (depth > DEEPEST) return undefined
    const parts = Array.from(key, (part) => encodeKey(part, depth + 1))
    return parts.includes(undefined) ? undefined : `5${parts.join('')}${END}`
  }
  const ms = Object.prototype.toString.call(key) === '[object Date]' ? Number(key) : NaN
  return Number.isNaN(ms) ? undefined : `3${encodeNumber(ms)}`
}

/** The same text for every way of writing it in upper and lower case, 'ß' and 'SS' included. */
export function fold(text: string): string {
  return text.toLowerCase().toUpperCase().toLowerCase().replace(/ς/g, 'σ').normalize('NFC')
}

export function bound(key: unknown): string {
  const encoded = encodeKey(key)
  if (encoded !== undefined) return encoded
  const message = 'A key must be a string, a number, a boolean, a Date or an array of those.'
  throw new TalaDBError('INVALID_ARGUMENT', message)
}

/** The keys of the same type as an encoded one, or all keys if that is an infinity. */
export function sameType(encoded: string): Range {
  return encoded.length === 1 ? EVERYTHING : [encoded[0]!, encoded[0]! + TOP]
}

export function startingWith(prefix: string): Range {
  return [prefix, prefix + TOP]
}

export function textPrefix(text: string): Range {
  return startingWith(bound(text).slice(0, -END.length))
}

export function compare(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0
}

/** The same keys, as ranges that are in order and do not overlap. */
export function union(ranges: readonly Range[]): Range[] {
  const merged: [string, string][] = []
  for (const [low, high] of [...ranges].sort(([a], [b]) => compare(a, b))) {
    const last = merged[merged.length - 1]
    if (last && low <= last[1]) last[1] = high > last[1] ? high : last[1]
    else if (low < high) merged.push([low, high])
  }
  return merged
}

export function complement(ranges: readonly Range[]): Range[] {
  const edges = [EVERYTHING[0], ...union(ranges).flat(), EVERYTHING[1]]
  return edges.flatMap((low, at): Range[] => (at % 2 === 0 ? [[low, edges[at + 1]!]] : []))
}
