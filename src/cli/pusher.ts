import { openDB, type Database, type SyncConfig } from 'taladb'
import { print } from './terminal'

/** Requests that fail one after another before the endpoint counts as down. */
const STRIKES = 3
/** The endpoint is up and has judged this one document, which says nothing of the next. */
const REFUSED = /^HTTP (?:400|409|410|413|422)\b/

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

export async function openPusher(config: SyncConfig): Promise<Pusher> {
  const sync = { ...config, durable: false, max_outbox_bytes: Number.MAX_SAFE_INTEGER }
  const scratch = await openDB(':memory:', { configPath: false, sync })
  const channel = scratch.sync
  const silenceMs = 2 * (config.timeout_ms ?? 30_000) + 10_000
  let [strikes, last, movedAt] = [0, channel.status(), 0]
  channel.subscribe((status) => {
    if (status.delivered > last.delivered) strikes = 0
    else if (status.failed > last.failed && !REFUSED.test(status.lastError ?? '')) strikes++
    if (status.pending !== last.pending) movedAt = performance.now()
    last = status
  })

  async function drain(): Promise<boolean> {
    movedAt = performance.now()
    while (!(await channel.flush(250))) {
      if (strikes >= STRIKES || performance.now() - movedAt > silenceMs) return false
    }
    return strikes < STRIKES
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
