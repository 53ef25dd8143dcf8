import type { HeaderSource } from '../config/types'

export interface WebhookStats {
  /** Events that have not yet been delivered or given up. */
  pending: number
  /** Since the file was opened, as are `failed` and `dropped`. */
  delivered: number
  failed: number
  dropped: number
}

/**
 * - `off`: no endpoint is configured.
 * - `idle`: nothing is pending.
 * - `sending`: requests or quick retries are under way.
 * - `waiting`: all that is left waits for the long backoff or for `Retry-After`.
 * - `down`: several documents have failed, so one probe at a time is sent.
 * - `unauthorized`: the endpoint answered 401, or the headers function failed.
 * - `misconfigured`: the endpoint redirects.
 * - `paused`: the app called `pause`.
 * - `standby`: another process is sending this file's events.
 */
export type DeliveryState =
  | 'off'
  | 'idle'
  | 'sending'
  | 'waiting'
  | 'down'
  | 'unauthorized'
  | 'misconfigured'
  | 'paused'
  | 'standby'

export interface DeliveryStatus extends WebhookStats {
  state: DeliveryState
  /** What went wrong last, or null if a request has succeeded since. */
  lastError: string | null
  /** The size of the pending events. */
  bytes: number
  /** The `timestamp` of the oldest pending event. */
  oldestPendingAt: number | null
}

export interface EventInfo {
  eventId: string
  collection: string
  /** The document's `_id`. */
  id: string
  op: 'insert' | 'update' | 'delete'
  /** When the change was made. */
  timestamp: number
}

/** An event that the backend refused with a 4xx. */
export interface DeadLetter extends EventInfo {
  /** The HTTP status that refused it. */
  status: number
}

/** Watches and steers `db.webhook` or `db.sync`. */
export interface Delivery {
  /** The same object until something in it changes. */
  status(): DeliveryStatus
  /** Calls `listener` at each change of status. Returns a function that unsubscribes. */
  subscribe(listener: (status: DeliveryStatus) => void): () => void
  /**
   * Tries everything pending now, and resolves true once nothing is left. Resolves false after
   * `timeoutMs` (30,000), or at once while paused.
   */
  flush(timeoutMs?: number): Promise<boolean>
  /** Begins no more requests until `resume`. A pause is not kept across opens. */
  pause(): void
  resume(): void
  /** Replaces the headers of every later request. */
  setHeaders(headers: HeaderSource): void
  /** The ids of a collection's documents that have unsent or refused changes. */
  pendingIds(collection: string): Promise<string[]>
  /** The oldest unsent events, 100 unless told. `discard` takes their ids. */
  pendingEvents(limit?: number): Promise<EventInfo[]>
  deadLetters(): Promise<DeadLetter[]>
  /** Queues the present state of these dead letters' documents, or of all. Gives their number. */
  retry(eventIds?: readonly string[]): Promise<number>
  /** Forgets these dead letters or stuck events, or all dead letters. Gives their number. */
  discard(eventIds?: readonly string[]): Promise<number>
  /** Queues every document of these collections, or of all, as an insert. Gives their number. */
  resync(collections?: readonly string[]): Promise<number>
  /** Forgets everything unsent or refused, and aborts requests. Gives the number forgotten. */
  clear(): Promise<number>
}
