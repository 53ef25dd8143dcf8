// A WebDB from its opening to its closing.

import { deleteDB, openDB, TalaDBError, type Database } from 'taladb'
import { Cutoff } from './cutoff'
import type { Definition } from './definition'
import type { Emitter } from './emitter'
import { bound, TOP } from './keys'
import { Origins } from './origins'
import { Pending } from './pending'
import { inSourceTurn, type Source, type Surroundings } from './source'
import { Sources, type Opener } from './source-list'
import { JOURNAL } from './sources/journal'
import { LOCAL_FILES } from './sources/local'
import {
  deletions,
  dropTable,
  IDENTITY,
  PROGRESS,
  recordsOf,
  SOURCES,
  Store,
  TABLES,
  transact,
  type Changes,
} from './store'
import { Turns } from './turns'
import type { Archive, WebDBEvents, WebDBOptions } from './types'
import { originOf } from './urls'

/** The stored keys of the automatic index on `:origin`, the second of every table. */
const ORIGIN_KEYS = 'k1'

export interface Setup {
  definitions: Definition[]
  options: WebDBOptions
  openers: Record<string, Opener>
  events: Emitter<WebDBEvents>
  report(table: string, changes: Changes): void
}

/** No config file is read: WebDB's records are never reported, and it must not become a sender. */
function openFile(name: string, create: boolean): Promise<Database> {
  return openDB(name, { configPath: false, create })
}

async function identify(db: Database): Promise<string> {
  const ids = db.collection(IDENTITY)
  if ((await ids.count()) === 0) await ids.insert({})
  return (await ids.findOne({}))!._id
}

export class Session {
  readonly stores: Map<string, Store>
  readonly sources: Sources
  readonly pending = new Pending()
  private readonly removals = new Turns()

  private constructor(
    readonly db: Database,
    private readonly setup: Setup,
    readonly origins: Origins,
    readonly fileId: string,
  ) {
    this.stores = new Map(
      setup.definitions.map((definition) => [definition.name, new Store(db, definition)]),
    )
    const world: Surroundings = {
      db,
      fileId,
      stores: [...this.stores.values()],
      events: setup.events,
      pending: this.pending,
      cutoff: new Cutoff(),
      removals: this.removals,
      report: (store, changes) => setup.report(store.definition.name, changes),
      forget: (origin) => this.forget(origin),
    }
    this.sources = new Sources(world, setup.options, setup.openers)
  }

  /** Also gives the tables that had to be built, and whether any had been built before. */
  static async open(
    name: string,
    setup: Setup,
  ): Promise<{ session: Session; rebuilds: string[]; wasReset: boolean }> {
    const db = await openFile(name, true)
    try {
      const session = new Session(db, setup, await Origins.load(db), await identify(db))
      const outcomes = await Promise.all([...session.stores.values()].map((store) => store.build()))
      const rebuilds = [...session.stores.keys()].filter((_, at) => outcomes[at] !== 'kept')
      return { session, rebuilds, wasReset: outcomes.includes('rebuilt') }
    } catch (error) {
      await db.close()
      throw error
    }
  }

  /** For a single call. Another instance of a followed source must not displace its watcher. */
  sourceFor(given: string | Archive): Source {
    const known = this.sources.find(originOf(given))
    return known?.isFollowed ? known : this.sources.get(given)
  }

  /** The writes asked for before it come first, so that none leaves a record behind. */
  async removeSource(origin: string): Promise<void> {
    this.sources.find(origin)?.stop()
    const earlier = this.pending.ended(origin)
    const removal = this.removals.take(origin, async () => {
      await earlier
      await inSourceTurn(this.fileId, origin, () => this.forget(origin))
    })
    await Promise.all([this.origins.remove(origin), this.pending.add(removal, origin)])
  }

  /** Ends all indexing, and waits for the writes under way. */
  stop(): Promise<void> {
    this.sources.stop()
    return this.pending.ended()
  }

  async close(): Promise<void> {
    await this.pending.ended()
    await this.db.close()
  }

  /** Tables that this version of the app does not define lose the origin's records too. */
  private async forget(origin: string): Promise<void> {
    const filter = { [ORIGIN_KEYS]: { $gte: bound(origin), $lt: bound(origin) + TOP } }
    const results: [string, Changes][] = []
    this.sources.find(origin)?.forgetWritten()
    await transact(this.db, async (tx) => {
      results.length = 0
      for (const { _id: table } of await tx.collection(TABLES).find({ isHelper: false })) {
        const records = tx.collection(recordsOf(table))
        const deleted = deletions(await records.find(filter, { projection: { url: 1, origin: 1 } }))
        await records.deleteMany(filter)
        results.push([table, { put: [], deleted }])
      }
      await tx.collection(PROGRESS).deleteMany({ origin })
    })
    for (const [table, changes] of results) this.setup.report(table, changes)
  }
}

/** Deletes all that WebDB keeps in a file, and the file too unless it holds anything else. */
export async function erase(name: string): Promise<void> {
  const db = await openFile(name, false).catch((error: unknown) => {
    if (!(error instanceof TalaDBError && /no such database|does not exist/.test(error.message)))
      throw error
  })
  if (!db) return
  let holdsMore: boolean
  try {
    await transact(db, async (tx) => {
      for (const { _id } of await tx.collection(TABLES).find()) await dropTable(tx, _id)
      for (const collection of [SOURCES, JOURNAL]) await tx.collection(collection).deleteMany({})
    })
    holdsMore = (await db.listCollections()).length + (await db.collection(LOCAL_FILES).count()) > 0
  } finally {
    await db.close()
  }
  if (holdsMore) return
  await deleteDB(name).catch((error: unknown) => {
    if (!(error instanceof TalaDBError && error.code === 'DATABASE_IN_USE')) throw error
  })
}
