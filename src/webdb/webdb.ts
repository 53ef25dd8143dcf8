import { TalaDBError, type AnyDocument } from 'taladb'
import { Definition } from './definition'
import { Emitter } from './emitter'
import { Pending } from './pending'
import { erase, Session } from './session'
import type { Opener } from './source-list'
import { inTime } from './sources/files'
import { Table } from './table'
import { Turns } from './turns'
import type { Archive, TableDefinition, WebDBEvents, WebDBOptions } from './types'
import { hostOf, originOf, placeIn, unlessRefused } from './urls'

const DEFAULT_NAME = 'webdb'
/** A listener may never end, or be waiting for `close` itself. */
const LISTENERS_MS = 5000
const OPTIONS: Record<keyof WebDBOptions, string> = {
  DatArchive: 'function',
  pollMs: 'number',
  fetch: 'function',
}

type SourceRef = string | Archive
type FileRef = [url: string] | [archive: SourceRef, path: string]

function invalid(message: string): TalaDBError {
  return new TalaDBError('INVALID_ARGUMENT', message)
}

export class WebDBInstance extends Emitter<WebDBEvents> {
  // Tables become members too, so all state lies under one name.
  private readonly _state: {
    name: string
    options: WebDBOptions
    openers: Record<string, Opener>
    tables: Map<string, Table>
    turns: Turns
    session: Session | undefined
    /** The calls of the tables' listeners that have not ended. */
    listeners: Pending
    /** The session that is closing, which stays open to the tables for their listeners' sake. */
    draining: Session | undefined
    /** From a call of `open` to one of `close`. */
    opening: boolean
  }

  /** @internal */
  constructor(openers: Record<string, Opener>, name = DEFAULT_NAME, options: WebDBOptions = {}) {
    super()
    for (const [option, value] of Object.entries(options)) {
      const type = OPTIONS[option as keyof WebDBOptions]
      if (!type)
        throw invalid(`"${option}" is not an option here. Use ${Object.keys(OPTIONS).join(', ')}.`)
      if (value !== undefined && typeof value !== type)
        throw invalid(`"${option}" must be a ${type}.`)
    }
    this._state = {
      name,
      options,
      openers,
      tables: new Map(),
      turns: new Turns(),
      session: undefined,
      listeners: new Pending(),
      draining: undefined,
      opening: false,
    }
  }

  /** Makes the table `webdb[name]`. It must be called before `open`. */
  define<T = AnyDocument>(name: string, definition: TableDefinition<T> = {}): void {
    const state = this._state
    if (state.opening) throw invalid('Tables must be defined before open().')
    if (typeof name !== 'string' || name === '') throw invalid("A table's name must be a string.")
    if (name in this || name === 'then')
      throw invalid(`"${name}" is taken, by a table or by WebDB itself. Choose another name.`)
    const origins = (): string[] => (state.session ?? state.draining)?.origins.all() ?? []
    const table = new Table(
      new Definition(name, definition as TableDefinition),
      () => state.draining ?? this._session(),
      origins,
      state.listeners,
    )
    state.tables.set(name, table)
    Object.defineProperty(this, name, { value: table, enumerable: true })
  }

  /** Gives the names of the tables that were built or rebuilt. */
  open(): Promise<{ rebuilds: string[] }> {
    const state = this._state
    state.opening = true
    return state.turns.take('', async () => {
      if (state.session) return { rebuilds: [] }
      const { session, rebuilds, wasReset } = await Session.open(state.name, {
        definitions: [...state.tables.values()].map(({ definition }) => definition),
        options: state.options,
        openers: state.openers,
        events: this,
        report: (table, changes) => state.tables.get(table)?.report(changes),
      }).catch((error: Error) => {
        state.opening = false
        this.announce('open-failed', error)
        throw error
      })
      state.session = session
      if (wasReset) this.announce('indexes-reset')
      this.announce('open')
      return { rebuilds }
    })
  }

  /** Stops indexing, and finishes the writes that have been asked for, and their listeners. */
  close(): Promise<void> {
    const state = this._state
    state.opening = false
    return state.turns.take('', async () => {
      const { session } = state
      if (!session) return
      state.session = undefined
      state.draining = session
      await session.stop()
      await inTime(state.listeners.idle(), LISTENERS_MS, state.name).catch(() => {})
      state.draining = undefined
      await session.close()
    })
  }

  /** Closes, and deletes every table's records. Local archives stay: they are sources. */
  async delete(): Promise<void> {
    await Promise.all([this.close(), this._state.turns.take('', () => erase(this._state.name))])
  }

  /** Resolves when each source has been indexed, or has been reported as missing or failing. */
  async indexArchive(
    given: SourceRef | readonly SourceRef[],
    options: { watch?: boolean } = {},
  ): Promise<void> {
    const { watch = true, ...rest } = options
    if (typeof watch !== 'boolean' || Object.keys(rest).length > 0)
      throw invalid('The only option is watch, true or false.')
    const session = this._session()
    session.origins.checkApart([given].flat().map(originOf))
    const sources = [given].flat().map((source) => session.sources.get(source))
    await Promise.all(
      sources.flatMap((source) => [session.origins.add(source.origin, true), source.index(watch)]),
    )
  }

  /** Removes the sources' records. Their files stay. */
  async unindexArchive(given: SourceRef | readonly SourceRef[]): Promise<void> {
    const session = this._session()
    await Promise.all(
      [given]
        .flat()
        .map(originOf)
        .map((origin) => session.removeSource(origin)),
    )
  }

  async indexFile(...file: FileRef): Promise<void> {
    await this._changeFile(file, false)
  }

  async unindexFile(...file: FileRef): Promise<void> {
    // A site's own URL names no file, so there is nothing to remove.
    const url = originOf(file[0])
    const isSite = url === hostOf(url) || this._session().origins.all().includes(url)
    if (file.length === 2 || !isSite) await this._changeFile(file, true)
  }

  listSources(): string[] {
    return this._state.session?.origins.indexed() ?? []
  }

  isSource(source: SourceRef): boolean {
    return this.listSources().includes(unlessRefused(() => originOf(source)) ?? '')
  }

  /** The archive behind a URL, for reading and writing its files directly. */
  getArchive(url: string): Archive {
    return this._session().sources.get(url).archive
  }

  private async _changeFile(file: FileRef, deleted: boolean): Promise<void> {
    const session = this._session()
    const { origins } = session
    const place = file.length === 1 ? origins.placeOf(file[0]) : placeIn(originOf(file[0]), file[1])
    origins.checkFile(place)
    const source = session.sourceFor(file.length === 1 ? place.origin : file[0])
    await Promise.all([
      deleted || origins.add(place.origin, false),
      source.changeFile(place.path, deleted),
    ])
  }

  private _session(): Session {
    const { session } = this._state
    if (session) return session
    throw new TalaDBError('DATABASE_CLOSED', 'The WebDB is not open. Await open() first.')
  }
}

/** A WebDB whose tables hold the record types in `Records`, by name. */
export type WebDB<Records = Record<string, AnyDocument>> = WebDBInstance & {
  readonly [Name in keyof Records]: Table<Records[Name]>
}

export interface WebDBClass {
  /** `name` is a database's name, as `openDB` takes it. Default: 'webdb'. */
  new <Records = Record<string, AnyDocument>>(name?: string, options?: WebDBOptions): WebDB<Records>
  delete(name?: string): Promise<void>
}

/** The class for a host, with the sources that it can open. */
export function webDBWith(openers: Record<string, Opener>): WebDBClass {
  return class WebDB extends WebDBInstance {
    constructor(name?: string, options?: WebDBOptions) {
      super(openers, name, options)
    }

    static delete(name = DEFAULT_NAME): Promise<void> {
      return erase(name)
    }
  } as unknown as WebDBClass
}
