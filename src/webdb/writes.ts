// A table's writes: to the source's file first, and then to the stored record.

import { TalaDBError, type AnyDocument } from 'taladb'
import { readIfPresent } from './archive-calls'
import type { Entry } from './definition'
import { keepIntegers } from './integers'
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
import type { Source } from './source'
import { transact, type Changes, type Store } from './store'
import { inTurnOfAllTabs } from './turns'
import type { Edit } from './types'
import { hostOf, placeOf, type Place } from './urls'

interface Target extends Place {
  /** A helper table's records have none. */
  source: Source | undefined
}

/** A change of one record, to be made in its turn. It gives the number of records written. */
type Write = (target: Target) => Promise<number>

/** A record that a query found, and a test of whether it would be found as it is now. */
export interface Match {
  url: string
  origin: string
  holds(entry: Entry): Promise<boolean>
}

/** A record, with the text of the file that it was read from. */
type Current = Entry & { text?: string }

function refuse(_: Entry, error: Error): never {
  throw error
}

export class Writes {
  constructor(
    private readonly store: Store,
    private readonly session: Session,
    private readonly announce: (changes: Changes) => void,
  ) {}

  putting(record: unknown): Write {
    const own = copy(checkRecord(record))
    const isPreprocessed = hasMethods(record as object)
    return (target) => this.save(target, copy(own), isPreprocessed)
  }

  updating(change: unknown, upsert: boolean): Write {
    const fields = typeof change === 'function' ? undefined : copy(checkRecord(change))
    const edit = fields
      ? (record: object | undefined) => ({ ...record, ...fields })
      : (change as Edit<object, never>)
    return async (target) => {
      const entry = await this.current(target, upsert)
      if (!entry && !upsert) return 0
      return this.save(
        target,
        copy(await edited(edit, entry && withMethods(entry))),
        true,
        entry?.text,
      )
    }
  }

  deleting(): Write {
    return async ({ source, url, path }) => {
      if (!(await this.store.get(url))) return 0
      const remove = (): Promise<void> => this.commit([], [url])
      await (source ? source.write(path, undefined, this.store, remove) : remove())
      return 1
    }
  }

  async one(url: string, write: Write): Promise<{ url: string; count: number }> {
    const target = this.target(url)
    return {
      url: target.url,
      count: await this.session.pending.add(this.inTurn(target, write), target.origin),
    }
  }

  /** Writes each record that still matches in its turn, having made sure that all can be written. */
  each(finding: Promise<Match[]>, write: Write): Promise<number> {
    return this.session.pending.add(finding.then((matches) => this.writeAll(matches, write)))
  }

  private async writeAll(matches: Match[], write: Write): Promise<number> {
    const targets = matches.map(({ url, origin }) => this.target(url, origin))
    for (const source of new Set(targets.map(({ source }) => source))) await source?.checkWritable()
    let count = 0
    for (const [at, target] of targets.entries()) {
      count += await this.inTurn(target, async () => {
        const entry = await this.store.get(target.url)
        return entry && (await matches[at]!.holds(entry)) ? write(target) : 0
      })
    }
    return count
  }

  /** `origin` is that of the stored record, if the caller has it. */
  private target(url: string, origin?: string): Target {
    const { definition } = this.store
    if (typeof url !== 'string' || url === '')
      throw new TalaDBError('INVALID_ARGUMENT', "A record's URL must be a string.")
    if (definition.isHelper) return { url, origin: hostOf(url), path: '', source: undefined }
    const place = origin ? placeOf(url, [origin]) : this.session.origins.placeOf(url)
    const source = this.session.sources.get(place.origin)
    if (definition.takes(place.path)) return { ...place, source }
    throw new TalaDBError(
      'INVALID_ARGUMENT',
      `${place.path} is outside the filePattern of the table "${definition.name}".`,
    )
  }

  private inTurn(target: Target, write: Write): Promise<number> {
    // Tables that take one file share its turns. A helper table's record is its own.
    const table = target.source ? '' : this.store.definition.name
    const isOutside = target.source && !target.url.startsWith('local:')
    return inTurnOfAllTabs(
      ['record', isOutside ? '' : this.session.fileId, table, target.url],
      async () => {
        await target.source?.checkWritable()
        return write(target)
      },
    )
  }

  /** The record as its file has it now, so that an edit made elsewhere is not overwritten. */
  private async current(
    { source, url, origin, path }: Target,
    unindexedToo: boolean,
  ): Promise<Current | undefined> {
    const stored = await this.store.get(url)
    if (!source || (!stored && !unindexedToo)) return stored
    const text = await readIfPresent(source.archive, path)
    if (text === undefined) return undefined
    const record = await edited(this.store.definition.given.preprocess, parseFile(text))
    return { url, origin, indexedAt: stored?.indexedAt ?? Date.now(), record, text }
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
    before = '',
  ): Promise<number> {
    const { serialize } = this.store.definition.given
    let text = ''
    if (source) {
      const shaped = serialize && !isPreprocessed ? await this.accept(given) : given
      text = keepIntegers(before, toFile(await edited(serialize, shaped)))
    }
    // What is stored is what indexing the file would give, and it is judged before the file is written.
    const record = await this.accept(source ? parseFile(text) : given)
    const entry = { url, origin, indexedAt: Date.now(), record }
    if (source) await this.rehearse(entry)
    const keep = (): Promise<void> => this.commit([entry], [])
    await (source ? source.write(path, text, this.store, keep) : keep())
    return 1
  }

  /** Stores an entry and rolls back, so that one the engine refuses never reaches its file. */
  private async rehearse(entry: Entry): Promise<void> {
    const accepted = new Error('The rehearsal has ended')
    try {
      await transact(this.store.db, async (tx) => {
        await this.store.write(tx, [entry], [], refuse)
        throw accepted
      })
    } catch (error) {
      if (error !== accepted) throw error
    }
  }

  private async commit(entries: Entry[], gone: string[]): Promise<void> {
    this.announce(
      await transact(this.store.db, (tx) => this.store.write(tx, entries, gone, refuse)),
    )
  }
}
