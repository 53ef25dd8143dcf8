// A table's writes: to the source's file first, and then to the stored record.

import { TalaDBError, type AnyDocument } from 'taladb'
import type { Entry } from './definition'
import {
  checkRecord,
  copy,
  edited,
  hasMethods,
  isValid,
  parseFile,
  toFile,
  withMethods,
} from './records'
import type { Session } from './session'
import { isMissing, isNotFound, type Source } from './source'
import { isBadRecord, type Changes, type Store } from './store'
import type { Edit } from './types'
import { hostOf, type Place } from './urls'

interface Target extends Place {
  /** A helper table's records have none. */
  source: Source | undefined
}

function refuse(_: Entry, error: Error): never {
  throw error
}

export class Writes {
  constructor(
    private readonly store: Store,
    private readonly session: Session,
    private readonly announce: (changes: Changes) => void,
  ) {}

  async put(url: string, record: unknown): Promise<string> {
    const own = copy(checkRecord(record))
    const isPreprocessed = hasMethods(record as object)
    return this.change(url, (target) => this.save(target, own, isPreprocessed))
  }

  async update(url: string, change: unknown, upsert: boolean): Promise<number> {
    const fields = typeof change === 'function' ? undefined : copy(checkRecord(change))
    const edit = fields
      ? (record: object | undefined) => ({ ...record, ...fields })
      : (change as Edit<object, never>)
    return this.change(url, async (target) => {
      const entry = await this.current(target, upsert)
      if (!entry && !upsert) return 0
      await this.save(target, copy(await edited(edit, entry && withMethods(entry))), true)
      return 1
    })
  }

  async delete(url: string): Promise<number> {
    return this.change(url, async (target) => {
      if (!(await this.store.get(target.url))) return 0
      const remove = (): Promise<void> => this.commit([], [target.url])
      await (target.source
        ? target.source.write(target.path, undefined, this.store, remove)
        : remove())
      return 1
    })
  }

  /** Writes to each URL in turn, having made sure that all can be written. */
  each(
    finding: Promise<string[]>,
    write: (writes: Writes, url: string) => Promise<number>,
  ): Promise<number> {
    // A turn that nothing else shares, so that closing waits for all of the writes.
    return this.session.turns.take(Symbol(), async () => {
      const urls = await finding
      for (const source of new Set(urls.map((url) => this.target(url).source)))
        await source?.checkWritable()
      let count = 0
      for (const url of urls) count += await write(this, url)
      return count
    })
  }

  private target(url: string): Target {
    const { definition } = this.store
    if (typeof url !== 'string' || url === '')
      throw new TalaDBError('INVALID_ARGUMENT', "A record's URL must be a string.")
    if (definition.isHelper) return { url, origin: hostOf(url), path: '', source: undefined }
    const place = this.session.origins.placeOf(url)
    const source = this.session.sources.get(place.origin)
    if (definition.takes(place.path)) return { ...place, source }
    throw new TalaDBError(
      'INVALID_ARGUMENT',
      `${place.path} is outside the filePattern of the table "${definition.name}".`,
    )
  }

  private change<R>(url: string, work: (target: Target) => Promise<R>): Promise<R> {
    const target = this.target(url)
    // Tables that take one file share its turns. A helper table's record is its own.
    const turn = JSON.stringify([target.source ? '' : this.store.definition.name, target.url])
    return this.session.turns.take(turn, async () => {
      await target.source?.checkWritable()
      return work(target)
    })
  }

  /** The record as its file has it now, so that an edit made elsewhere is not overwritten. */
  private async current(
    { source, url, origin, path }: Target,
    unindexedToo: boolean,
  ): Promise<Entry | undefined> {
    const stored = await this.store.get(url)
    if (!source || (!stored && !unindexedToo)) return stored
    const text = await source.archive.readFile(path).catch(async (error: unknown) => {
      if (isNotFound(error)) return
      if (isMissing(error) || isBadRecord(error)) throw error
      // Archives have no common way of saying that a file does not exist, so the listing decides.
      const names = await source.archive.readdir('/', { recursive: true })
      if (names.includes(path.slice(1))) throw error
    })
    if (typeof text !== 'string') return undefined
    const record = await edited(this.store.definition.given.preprocess, parseFile(text))
    return { url, origin, indexedAt: stored?.indexedAt ?? Date.now(), record }
  }

  private async accept(record: AnyDocument): Promise<AnyDocument> {
    const { definition } = this.store
    if (await isValid(definition, record)) return edited(definition.given.preprocess, record)
    throw new TalaDBError(
      'VALIDATION_FAILED',
      `The table "${definition.name}" refused the record in its validate function.`,
    )
  }

  /** `serialize` takes what `preprocess` gives, and neither need bear being run twice. */
  private async save(
    { source, url, origin, path }: Target,
    given: AnyDocument,
    isPreprocessed: boolean,
  ): Promise<string> {
    const { serialize } = this.store.definition.given
    let text = ''
    if (source)
      text = toFile(
        await edited(serialize, serialize && !isPreprocessed ? await this.accept(given) : given),
      )
    // What is stored is what indexing the file would give, and it is judged before the file is written.
    const record = await this.accept(source ? parseFile(text) : given)
    const entry = { url, origin, indexedAt: Date.now(), record }
    if (source) await this.rehearse(entry)
    const keep = (): Promise<void> => this.commit([entry], [])
    await (source ? source.write(path, text, this.store, keep) : keep())
    return url
  }

  /** Stores an entry and rolls back, so that one the engine refuses never reaches its file. */
  private async rehearse(entry: Entry): Promise<void> {
    const accepted = new Error('The rehearsal has ended')
    try {
      await this.store.db.transaction(async (tx) => {
        await this.store.write(tx, [entry], [], refuse)
        throw accepted
      })
    } catch (error) {
      if (error !== accepted) throw error
    }
  }

  private async commit(entries: Entry[], gone: string[]): Promise<void> {
    this.announce(
      await this.store.db.transaction((tx) => this.store.write(tx, entries, gone, refuse)),
    )
  }
}
