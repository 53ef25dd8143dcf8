import type { Collection } from '../../types/collection'
import type { Database } from '../../types/database'
import type { Delivery, DeliveryStatus } from '../../types/delivery'
import { messageOf } from '../../errors'
import { warn } from '../../warn'

type CollectionOptions = Parameters<Database['collection']>[1]
type Stop = () => void
type Effect = (db: Database) => Stop | void

const NO_EVENTS = { pending: 0, delivered: 0, failed: 0, dropped: 0, bytes: 0 }
const UNOPENED: DeliveryStatus = {
  ...NO_EVENTS,
  state: 'idle',
  lastError: null,
  oldestPendingAt: null,
}

const DATABASE_CALLS = ['listCollections', 'transaction', 'backup', 'inspect', 'check'] as const
// prettier-ignore
const COLLECTION_CALLS = [
  'insert', 'insertMany', 'find', 'findOne', 'count', 'explain', 'updateOne', 'updateMany',
  'replaceOne', 'deleteOne', 'deleteMany', 'createIndex', 'dropIndex', 'listIndexes',
  'createFtsIndex', 'dropFtsIndex', 'createVectorIndex', 'dropVectorIndex', 'listSearchIndexes',
  'searchText', 'findNearest', 'hybridSearch', 'aggregate',
] as const
// prettier-ignore
const DELIVERY_CALLS = [
  'flush', 'pendingIds', 'pendingEvents', 'deadLetters', 'retry', 'discard', 'resync', 'clear',
] as const

/**
 * What an app holds in place of a database. Apps keep theirs in a module, so it outlives a reset:
 * the next call opens the database again, with the same options.
 */
export class Handle {
  private opening: Promise<Database> | undefined
  private closed = false
  private readonly schemas = new Map<string, CollectionOptions>()
  /** Subscriptions and settings made outside any test. Each test gets them anew. */
  private readonly standing = new Map<Effect, Stop | void>()

  constructor(
    private db: Database | undefined,
    private readonly open: () => Promise<Database>,
    private readonly isInTest: () => boolean,
  ) {}

  /** Forgets a database whose line has been cut. */
  detach(): void {
    if (!this.closed) this.db = this.opening = undefined
  }

  /** Opens it now if something listens to it, or has set how it delivers. */
  async resume(): Promise<void> {
    if (!this.closed && this.standing.size > 0) await this.reopened()
  }

  private reopened(): Promise<Database> {
    return (this.opening ??= this.open().then((db) => {
      this.schemas.forEach((options, name) => db.collection(name, options))
      for (const effect of this.standing.keys()) this.standing.set(effect, effect(db))
      return (this.db = db)
    }))
  }

  private call<T>(action: (db: Database) => Promise<T>): Promise<T> {
    return this.db ? action(this.db) : this.reopened().then(action)
  }

  private apply(effect: Effect): Stop {
    let stop: Stop | void
    let stopped = false
    const start = (db: Database): void => {
      if (stopped) return
      stop = effect(db)
      if (!this.isInTest()) this.standing.set(effect, stop)
    }
    if (this.db) start(this.db)
    else
      this.reopened()
        .then(start)
        .catch((error: unknown) => warn(messageOf(error)))
    return () => {
      stopped = true
      ;(this.standing.get(effect) ?? stop)?.()
      this.standing.delete(effect)
    }
  }

  private forward<T, K extends keyof T>(names: readonly K[], of: (db: Database) => T): Pick<T, K> {
    const method =
      (name: K) =>
      (...args: unknown[]) =>
        this.call((db) => {
          const target = of(db)
          return (target[name] as (...args: unknown[]) => Promise<unknown>).apply(target, args)
        })
    return Object.fromEntries(names.map((name) => [name, method(name)])) as Pick<T, K>
  }

  private collection(name: string, options?: CollectionOptions): Collection {
    const of = (db: Database): Collection => db.collection(name, options) as Collection
    // For its checks of the arguments.
    if (this.db) of(this.db)
    if (options?.schema) this.schemas.set(name, options)
    const opened = (): Promise<Database> => this.call(async (db) => db)
    return {
      name,
      ...this.forward(COLLECTION_CALLS, of),
      subscribe: (...args: Parameters<Collection['subscribe']>) =>
        this.apply((db) => of(db).subscribe(...args)),
      subscribeCount: (...args: Parameters<Collection['subscribeCount']>) =>
        this.apply((db) => of(db).subscribeCount(...args)),
      subscribeAggregate: (...args: Parameters<Collection['subscribeAggregate']>) =>
        this.apply((db) => of(db).subscribeAggregate(...args)),
      async *iterate(...args: Parameters<Collection['iterate']>) {
        yield* of(await opened()).iterate(...args)
      },
    } satisfies Record<keyof Collection, unknown> as Collection
  }

  private delivery(channel: 'webhook' | 'sync'): Delivery {
    return {
      ...this.forward(DELIVERY_CALLS, (db) => db[channel]),
      status: () => this.db?.[channel].status() ?? UNOPENED,
      subscribe: (listener) => this.apply((db) => db[channel].subscribe(listener)),
      pause: () => void this.apply((db) => db[channel].pause()),
      resume: () => void this.apply((db) => db[channel].resume()),
      setHeaders: (headers) => void this.apply((db) => db[channel].setHeaders(headers)),
    }
  }

  readonly facade: Database = {
    ...this.forward(DATABASE_CALLS, (db) => db),
    collection: this.collection.bind(this) as Database['collection'],
    webhook: this.delivery('webhook'),
    sync: this.delivery('sync'),
    webhookStats: () => {
      const { pending, delivered, failed, dropped } = this.facade.webhook.status()
      return { pending, delivered, failed, dropped }
    },
    flushWebhook: (timeoutMs) => this.facade.webhook.flush(timeoutMs),
    close: () =>
      this.call((db) => {
        this.closed = true
        return db.close()
      }),
  }
}
