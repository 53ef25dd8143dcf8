// One table's records, in a reserved collection of the engine.

import {
  TalaDBError,
  type AnyDocument,
  type Collection,
  type Database,
  type Transaction,
} from 'taladb'
import { storedKeys, type Definition, type Entry } from './definition'
import type { RecordEvent } from './types'

/** What each table was built from, how far each has read each source, and the sources. */
export const TABLES = '_webdb_tables'
export const PROGRESS = '_webdb_progress'
export const SOURCES = '_webdb_sources'
/** The id of its first document tells the file from every other, whatever it is opened as. */
export const IDENTITY = '_webdb_identity'

export function recordsOf(table: string): string {
  return `_webdb_records_${table}`
}

export const ENTRY = { _id: 0, url: 1, origin: 1, indexedAt: 1, record: 1 } as const
const PART = 250
const PAGE = 500

/** What a write did, for the table's listeners. */
export interface Changes {
  put: Entry[]
  deleted: RecordEvent[]
}

export class Store {
  readonly collection: Collection
  private readonly folded = new Set<string>()
  /** Differs each time that the table is built, by any handle. */
  private buildId: unknown

  constructor(
    readonly db: Database,
    readonly definition: Definition,
  ) {
    this.collection = db.collection(recordsOf(definition.name))
  }

  async get(url: string): Promise<Entry | undefined> {
    return (
      ((await this.checked(this.collection.findOne({ _id: url }))) as Entry | null) ?? undefined
    )
  }

  /** Throws if another handle has rebuilt the table, whose keys may then be of other indexes. */
  async check(within: Database | Transaction): Promise<void> {
    const { name } = this.definition
    const row = await within.collection(TABLES).findOne({ _id: name })
    if (row?.buildId === this.buildId) return
    throw new TalaDBError(
      'DATABASE_CLOSED',
      `The table "${name}" has been rebuilt or deleted through another WebDB. Close this one and open it again.`,
    )
  }

  async checked<T>(read: Promise<T>): Promise<T> {
    return (await Promise.all([read, this.check(this.db)]))[0]
  }

  /** Keys without case get their index at their first use, since most are never asked for. */
  async indexFolded(field: string): Promise<void> {
    if (this.folded.has(field)) return
    await this.collection.createIndex(field)
    this.folded.add(field)
  }

  /** Makes the stored table fit its definition, and tells what that took. */
  async build(): Promise<'kept' | 'built' | 'rebuilt'> {
    const { name, fingerprint, isHelper, indexes } = this.definition
    const adopt = (row: AnyDocument | null): boolean => {
      this.buildId = row?.buildId
      return row?.fingerprint === fingerprint
    }
    if (adopt(await this.db.collection(TABLES).findOne({ _id: name }))) return 'kept'
    return transact(this.db, async (tx) => {
      const before = await tx.collection(TABLES).findOne({ _id: name })
      if (adopt(before)) return 'kept'
      this.buildId = Math.random()
      const records = tx.collection(this.collection.name)
      // A helper table's records have no source to come back from, so they get their new keys.
      const kept =
        isHelper && before?.isHelper
          ? ((await records.find({}, { projection: ENTRY })) as unknown as Entry[])
          : []
      await dropTable(tx, name)
      for (const { field } of indexes) await records.createIndex(field)
      for (let at = 0; at < kept.length; at += PAGE) {
        await records.insertMany(kept.slice(at, at + PAGE).map((entry) => this.documentOf(entry)))
      }
      await tx
        .collection(TABLES)
        .insert({ _id: name, fingerprint, isHelper, buildId: this.buildId })
      return before ? 'rebuilt' : 'built'
    })
  }

  /** Stores entries and removes the records at `gone`. An entry that the engine refuses goes to `refuse`. */
  async write(
    tx: Transaction,
    entries: Entry[],
    gone: string[],
    refuse: (entry: Entry, error: TalaDBError) => void,
  ): Promise<Changes> {
    await this.check(tx)
    const records = tx.collection(this.collection.name)
    const filter = { _id: { $in: [...gone, ...entries.map(({ url }) => url)] } }
    const before = await records.find(filter, { projection: { url: 1, origin: 1 } })
    if (before.length > 0) await records.deleteMany(filter)

    const insert = async (some: Entry[]): Promise<Entry[]> => {
      try {
        await records.insertMany(some.map((entry) => this.documentOf(entry)))
        return some
      } catch (error) {
        if (!isBadRecord(error)) throw error
        const kept: Entry[] = []
        if (some.length === 1) refuse(some[0]!, error)
        else for (const entry of some) kept.push(...(await insert([entry])))
        return kept
      }
    }
    // None is awaited, so the engine stores one part while the next one's keys are made.
    const parts: Promise<Entry[]>[] = []
    for (let at = 0; at < entries.length; at += PART)
      parts.push(insert(entries.slice(at, at + PART)))
    const put = (await Promise.all(parts)).flat()
    const stored = new Set(put.map(({ url }) => url))
    return { put, deleted: deletions(before.filter(({ _id }) => !stored.has(_id))) }
  }

  private documentOf(entry: Entry): AnyDocument {
    const document: AnyDocument = { _id: entry.url }
    for (const index of this.definition.indexes) {
      for (const field of [index.field, index.foldedField]) {
        if (!field) continue
        const keys = storedKeys(index, entry, field === index.foldedField).map(
          ({ stored }) => stored,
        )
        // One key stands alone, so that the engine can give the order from its index.
        document[field] = keys.length > 1 ? keys : keys[0]
      }
    }
    const { url, origin, indexedAt, record } = entry
    return Object.assign(document, { url, origin, indexedAt, record })
  }
}

/** Runs WebDB's own work in a transaction, and again if a take-over in a browser rolls it back. */
export async function transact<T>(db: Database, work: (tx: Transaction) => Promise<T>): Promise<T> {
  try {
    return await db.transaction(work)
  } catch (error) {
    if (error instanceof TalaDBError && error.code === 'TRANSACTION_ENDED')
      return transact(db, work)
    throw error
  }
}

export function isBadRecord(error: unknown): error is TalaDBError {
  return (
    error instanceof TalaDBError &&
    (error.code === 'INVALID_DOCUMENT' || error.code === 'LIMIT_EXCEEDED')
  )
}

export function deletions(documents: AnyDocument[]): RecordEvent[] {
  const indexedAt = Date.now()
  return documents.map(({ url, origin }) => ({
    url: url as string,
    origin: origin as string,
    indexedAt,
  }))
}

export async function dropTable(tx: Transaction, table: string): Promise<void> {
  const records = tx.collection(recordsOf(table))
  for (const { fields } of await records.listIndexes()) await records.dropIndex(fields)
  await records.deleteMany({})
  await tx.collection(PROGRESS).deleteMany({ table })
  await tx.collection(TABLES).deleteOne({ _id: table })
}
