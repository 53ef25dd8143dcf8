import type { AnyDocument } from 'taladb'
import type { Definition } from './definition'
import { Emitter } from './emitter'
import type { Pending } from './pending'
import { Query, type Subject } from './query'
import { withMethods } from './records'
import type { Session } from './session'
import type { Changes, Store } from './store'
import type { Archive, Edit, Key, TableDefinition, TableEvents, WebDBRecord } from './types'
import { originOf, placeIn, placeOf, unlessRefused } from './urls'
import type { WhereClause } from './where'
import { Writes } from './writes'

export class Table<T = AnyDocument> extends Emitter<TableEvents<T>> {
  readonly name: string
  /** The definition that `define` was given. */
  readonly schema: TableDefinition<T>
  private readonly subject: Subject

  /** @internal `session` throws while the database is closed, and `origins` is then empty. */
  constructor(
    readonly definition: Definition,
    private readonly session: () => Session,
    private readonly origins: () => string[],
    listeners: Pending,
  ) {
    super(listeners)
    this.name = definition.name
    this.schema = definition.given as TableDefinition<T>
    const store = (): Store => session().stores.get(this.name)!
    const writes = (): Writes => new Writes(store(), session(), (changes) => this.report(changes))
    this.subject = { definition, store, writes }
  }

  query(): Query<T> {
    return new Query(this.subject)
  }

  where(index: string): WhereClause<T> {
    return this.query().where(index)
  }

  orderBy(index: string): Query<T> {
    return this.query().orderBy(index)
  }

  filter(test: (record: WebDBRecord<T>) => unknown): Query<T> {
    return this.query().filter(test)
  }

  limit(count: number): Query<T> {
    return this.query().limit(count)
  }

  offset(count: number): Query<T> {
    return this.query().offset(count)
  }

  reverse(): Query<T> {
    return this.query().reverse()
  }

  count(): Promise<number> {
    return this.query().count()
  }

  each(visit: (record: WebDBRecord<T>) => unknown): Promise<void> {
    return this.query().each(visit)
  }

  toArray(): Promise<WebDBRecord<T>[]> {
    return this.query().toArray()
  }

  /** The record at a URL, or the first that has this key in an index. */
  async get(
    ...which: [url: string] | [index: string, key: Key]
  ): Promise<WebDBRecord<T> | undefined> {
    if (which.length === 2) return this.where(which[0]).equals(which[1]).first()
    const store = this.subject.store()
    const url = this.definition.isHelper ? which[0] : this.placeOf(which[0])?.url
    const entry = typeof url === 'string' ? await store.get(url) : undefined
    return entry && withMethods<T>(entry)
  }

  /** Replaces or makes the record, and gives its URL. */
  async put(url: string, record: T): Promise<string> {
    const writes = this.subject.writes()
    return (await writes.one(url, writes.putting(record))).url
  }

  /** Gives 1, or 0 if there is no such record. */
  async update(url: string, change: Partial<T> | Edit<T, WebDBRecord<T>>): Promise<number> {
    const writes = this.subject.writes()
    return (await writes.one(url, writes.updating(change, false))).count
  }

  async upsert(
    url: string,
    change: Partial<T> | Edit<T, WebDBRecord<T> | undefined>,
  ): Promise<number> {
    const writes = this.subject.writes()
    return (await writes.one(url, writes.updating(change, true))).count
  }

  /** Gives 1, or 0 if there is no such record. */
  async delete(url: string | undefined): Promise<number> {
    const writes = this.subject.writes()
    return url === undefined || url === null ? 0 : (await writes.one(url, writes.deleting())).count
  }

  isRecordFile(url: string): boolean {
    const place = this.placeOf(url)
    return place !== undefined && this.definition.takes(place.path)
  }

  async listRecordFiles(
    source: string | Archive,
  ): Promise<{ recordUrl: string; table: Table<T> }[]> {
    const names = await this.session().sourceFor(source).archive.readdir('/', { recursive: true })
    const paths = names.map((name) => `/${name}`)
    const folders = new Set(paths.map((path) => path.slice(0, path.lastIndexOf('/'))))
    return paths.flatMap((path) => {
      const place =
        !folders.has(path) &&
        this.definition.takes(path) &&
        unlessRefused(() => placeIn(originOf(source), path))
      return place ? [{ recordUrl: place.url, table: this }] : []
    })
  }

  /** @internal */
  report({ put, deleted }: Changes): void {
    for (const event of deleted) {
      this.announce('del-record', event)
      this.announce('del', event)
    }
    if (this.listenerCount('put-record') + this.listenerCount('put') === 0) return
    for (const entry of put) {
      const event = { ...entry, record: withMethods<T>(entry) }
      this.announce('put-record', event)
      this.announce('put', event)
    }
  }

  private placeOf(url: string): ReturnType<typeof placeOf> | undefined {
    return unlessRefused(() => placeOf(url, this.origins()))
  }
}
