import { setTimeout as sleep } from 'node:timers/promises'
import { openDB, type Database, type EventInfo, type SyncConfig } from 'taladb'
import { print } from './terminal'

/** Events that fail one after another before the endpoint counts as down. */
const STRIKES = 3
/** The endpoint is up and has judged this one document, which says nothing of the next. */
const REFUSALS = [400, 409, 410, 413, 422]
/** How long one event may be turned away by a rate limit. */
const RATE_LIMIT_MS = 60_000
const POLL_MS = 5

export interface Failure {
  collection: string
  id: string
  cause: string
}

/**
 * Sends what is written to `scratch`, a database without a file. So the real file's outbox is not
 * touched, and the app that is its sender does not take these events to its own endpoint.
 */
export interface Pusher {
  scratch: Database
  channel: Database['sync']
  /** Waits until every event is delivered or has failed. False means that the endpoint is down. */
  drain(): Promise<boolean>
}

export async function openPusher(
  config: SyncConfig,
  onFailure: (failure: Failure) => void,
): Promise<Pusher> {
  const sync = { ...config, durable: true, max_outbox_bytes: Number.MAX_SAFE_INTEGER }
  const scratch = await openDB(':memory:', { configPath: false, sync })
  const channel = scratch.sync
  const quickRetriesMs = 200 * (2 ** (config.retries ?? 3) - 1)
  const silenceMs = 2 * (config.timeout_ms ?? 30_000) + 10_000
  let [strikes, last] = [0, channel.status()]

  async function giveUp(event: EventInfo, cause: string, isStrike: boolean): Promise<void> {
    if (isStrike) strikes++
    onFailure({ collection: event.collection, id: event.id, cause })
    await channel.discard([event.eventId])
  }

  async function drain(): Promise<boolean> {
    for (let movedAt = performance.now(); strikes < STRIKES; await sleep(POLL_MS)) {
      const [before, status] = [last, (last = channel.status())]
      const { state, lastError } = status
      if (status.pending !== before.pending) movedAt = performance.now()
      if (status.failed > before.failed) {
        for (const letter of await channel.deadLetters()) {
          await giveUp(letter, `HTTP ${letter.status}`, !REFUSALS.includes(letter.status))
        }
      }
      if (status.delivered > before.delivered) strikes = 0
      if (status.pending === 0) return strikes < STRIKES
      const stuckMs = performance.now() - movedAt
      if (!['sending', 'waiting'].includes(state) || stuckMs > silenceMs) return false
      const patienceMs = lastError === 'HTTP 429' ? RATE_LIMIT_MS : quickRetriesMs
      if (state === 'waiting' && stuckMs >= patienceMs) {
        const [first] = await channel.pendingEvents(1)
        if (first) await giveUp(first, lastError ?? '', true)
      }
    }
    return false
  }
  return { scratch, channel, drain }
}

interface WebhookEvent {
  op: string
  collection: string
  id: string
  document: Record<string, unknown>
  timestamp: number
}

/**
 * Prints payloads and opens no socket. Only the webhook takes a `fetch`, so the engine encodes
 * and filters each document there, and the event is given the envelope of `sync` here.
 */
export async function openPrinter({ exclude_fields = [] }: SyncConfig): Promise<Pusher> {
  const printEvents: typeof fetch = async (_, request) => {
    const { events } = JSON.parse(request?.body as string) as { events: WebhookEvent[] }
    for (const { op, collection, id, document, timestamp } of events) {
      for (const field of ['_id', '_v', '_changed_at']) delete document[field]
      await print(JSON.stringify({ _taladb_event: op, collection, id, document, timestamp }))
    }
    return new Response()
  }
  const scratch = await openDB(':memory:', {
    configPath: false,
    webhook: {
      enabled: true,
      endpoint: 'http://localhost/',
      fetch: printEvents,
      exclude_fields,
      order: 'collection',
      batch: {},
      // A pager may hold the output for any time, and a retry would print it twice.
      timeout_ms: 2 ** 31 - 1,
      max_outbox_bytes: Number.MAX_SAFE_INTEGER,
    },
  })
  return { scratch, channel: scratch.webhook, drain: () => scratch.webhook.flush(2 ** 31 - 1) }
}
