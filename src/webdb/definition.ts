// A table's definition, checked and made ready to use.

import picomatch from 'picomatch/posix.js'
import { TalaDBError, type AnyDocument } from 'taladb'
import { encodeKey, encodeText, fold } from './keys'
import type { FilePattern, IndexDefinition, RecordEvent, TableDefinition } from './types'

/** A record with what is known of it. */
export interface Entry extends RecordEvent {
  record: AnyDocument
}

export interface Index {
  name: string
  /** The stored field that holds its keys, and the one for the same keys without their case. */
  field: string
  foldedField: string | undefined
  /** A record may have several keys in it. */
  multiple: boolean
  keysOf(entry: Entry): unknown[]
}

const OPTIONS: Record<keyof TableDefinition, string | undefined> = {
  index: undefined,
  filePattern: undefined,
  helperTable: 'boolean',
  validate: 'function',
  preprocess: 'function',
  serialize: 'function',
  version: undefined,
}

/** Arrays in a compound index multiply, so a small file could fill the memory with keys. */
const MOST_TUPLES = 100_000
/** The engine's limit on a document. Tuples that repeat a long text must not be built past it. */
const MOST_KEY_CHARACTERS = 16 * 1024 * 1024

function listOf<T>(value: T | readonly T[] | undefined): T[] {
  return value === undefined ? [] : Array.isArray(value) ? [...(value as T[])] : [value as T]
}

function valueAt(entry: Entry, path: string): unknown {
  if (path === ':url' || path === ':origin' || path === ':indexedAt') {
    return entry[path.slice(1) as keyof RecordEvent]
  }
  let value: unknown = entry.record
  for (const name of path.split('.')) {
    const isOwn = value != null && Object.prototype.hasOwnProperty.call(value, name)
    value = isOwn ? (value as AnyDocument)[name] : undefined
  }
  return value === undefined && (path === 'url' || path === 'origin') ? entry[path] : value
}

function keysAt(entry: Entry, parts: string[]): unknown[] {
  const choices = parts.map((part) =>
    part.startsWith('*') ? listOf(valueAt(entry, part.slice(1))) : [valueAt(entry, part)],
  )
  if (choices.length === 1) return choices[0]!
  if (choices.reduce((count, { length }) => count * Math.max(length, 1), 1) > MOST_TUPLES)
    throw new TalaDBError(
      'LIMIT_EXCEEDED',
      `The record has over 100,000 keys in "${parts.join('+')}".`,
    )
  return choices.reduce<unknown[][]>(
    (tuples, values) => tuples.flatMap((tuple) => values.map((value) => [...tuple, value])),
    [[]],
  )
}

/** Index names are the same with and without their `*`, and `url` and `origin` their colon. */
function plainName(name: string): string {
  return name.replace(/(^|\+)\*/g, '$1').replace(/(^|\+):(?=(url|origin)($|\+))/g, '$1')
}

export class Definition {
  readonly indexes: Index[]
  readonly patterns: FilePattern[]
  readonly isHelper: boolean
  /** Changes whenever the table's stored records might. */
  readonly fingerprint: string
  private readonly tests: { test: (path: string) => boolean; excludes: boolean }[]

  constructor(
    readonly name: string,
    readonly given: TableDefinition,
  ) {
    if (typeof given !== 'object' || given === null) throw this.invalid('needs an object.')
    for (const [option, value] of Object.entries(given)) {
      const type = OPTIONS[option as keyof TableDefinition]
      if (!Object.keys(OPTIONS).includes(option))
        throw this.invalid(`has no option "${option}". Use ${Object.keys(OPTIONS).join(', ')}.`)
      if (type && value !== undefined && typeof value !== type)
        throw this.invalid(`needs a ${type} as "${option}".`)
    }
    const indexes = [':url', ':origin', ...listOf<IndexDefinition>(given.index)]
    this.indexes = indexes.map((index, at) => this.readIndex(index, at))
    this.isHelper = given.helperTable ?? false
    this.patterns = listOf<FilePattern>(given.filePattern ?? '*.json').map((pattern) =>
      this.anchor(pattern),
    )
    this.tests = this.patterns.map((pattern) => {
      if (typeof pattern === 'function') return { test: pattern, excludes: false }
      if (typeof pattern !== 'string')
        return { test: (path) => path.search(pattern) >= 0, excludes: false }
      const matches = picomatch(pattern.replace(/^!?\/?/, ''), {
        dot: true,
        nocase: !given.filePattern,
      })
      return { test: (path) => matches(path.slice(1)), excludes: pattern.startsWith('!') }
    })
    const { validate, preprocess, version } = given
    // A compiled JSON Schema keeps part of itself outside its text.
    const schema = (validate as { schema?: unknown } | undefined)?.schema
    const texts = [...this.patterns, validate, preprocess].map(String)
    this.fingerprint = JSON.stringify([indexes, this.isHelper, texts, schema, version])
  }

  takes(path: string): boolean {
    const hits = this.tests.filter(({ test }) => test(path))
    return !this.isHelper && hits.length > 0 && hits.every(({ excludes }) => !excludes)
  }

  /** An index that the app defined wins over the automatic one of the same name. */
  index(name: string): Index {
    const newestFirst = [...this.indexes].reverse()
    const index =
      newestFirst.find((known) => known.name === name) ??
      newestFirst.find(
        (known) => typeof name === 'string' && plainName(known.name) === plainName(name),
      )
    if (index) return index
    const names = this.indexes.map((known) => known.name).join(', ')
    throw this.invalid(`has no index ${JSON.stringify(name)}. It has ${names}.`)
  }

  private invalid(message: string): TalaDBError {
    return new TalaDBError('INVALID_ARGUMENT', `The table "${this.name}" ${message}`)
  }

  /** A glob with no slash matches a file's name in any folder. */
  private anchor(pattern: FilePattern): FilePattern {
    if (
      typeof pattern === 'function' ||
      Object.prototype.toString.call(pattern) === '[object RegExp]'
    )
      return pattern
    if (typeof pattern !== 'string' || pattern === '')
      throw this.invalid('needs globs, RegExps or functions as "filePattern".')
    const anchored = pattern.replace(/^(!?)(?:\.?\/)?/, pattern.includes('/') ? '$1/' : '$1/**/')
    // Archives get these globs too, and with a slash before it `**` would miss the top folder.
    return anchored.replace(/^(!?)\/(?=\*\*\/)/, '$1')
  }

  private readIndex(index: IndexDefinition, at: number): Index {
    const { name, def } = typeof index === 'string' ? { name: index, def: index } : { ...index }
    const texts = listOf<string>(def)
    const isPath = (text: unknown): boolean =>
      typeof text === 'string' &&
      text.split('+').every((part) => /^\*?(:(url|origin|indexedAt)|[^:*].*)$/s.test(part))
    if (typeof name !== 'string' || texts.length === 0 || !texts.every(isPath)) {
      throw this.invalid(
        `has a malformed index, ${JSON.stringify(index)}. Use 'field', 'a+b', '*list' or { name, def }.`,
      )
    }
    const alternatives = texts.map((text) => text.split('+'))
    return {
      name,
      field: `k${at}`,
      foldedField: alternatives.every((parts) => parts.length === 1) ? `f${at}` : undefined,
      multiple: texts.length > 1 || alternatives.flat().some((part) => part.startsWith('*')),
      keysOf: (entry) =>
        alternatives.length === 1
          ? keysAt(entry, alternatives[0]!)
          : alternatives.flatMap((parts) => keysAt(entry, parts)),
    }
  }
}

/** A record's keys in an index, each with its stored form. */
export function storedKeys(
  index: Index,
  entry: Entry,
  folded: boolean,
): { key: unknown; stored: string }[] {
  const suffix = encodeText(entry.url)
  let characters = 0
  return index.keysOf(entry).flatMap((key) => {
    const encoded = folded
      ? typeof key === 'string'
        ? encodeKey(fold(key))
        : undefined
      : encodeKey(key)
    if (encoded === undefined) return []
    if ((characters += encoded.length) > MOST_KEY_CHARACTERS)
      throw new TalaDBError(
        'LIMIT_EXCEEDED',
        `The record's keys in "${index.name}" are over 16 MiB.`,
      )
    return [{ key, stored: encoded + suffix }]
  })
}
