/**
 * HTTP headers for every request. A function is asked at send time, so an event that waited for
 * days leaves with today's token. While it throws, delivery is held.
 */
export type HeaderSource =
  Record<string, string> | (() => Record<string, string> | Promise<Record<string, string>>)

/** The options that `webhook` and `sync` share. */
export interface ChannelConfig {
  /** Nothing is reported unless this is true. Default: false. */
  enabled?: boolean
  /** The http:// or https:// URL that receives events. Required when enabled. */
  endpoint?: string
  /** Receives inserts in place of `endpoint`. */
  insert_endpoint?: string
  /** Receives updates in place of `endpoint`. */
  update_endpoint?: string
  /** Receives deletes in place of `endpoint`. */
  delete_endpoint?: string
  /** Added to every request. Never stored or logged. */
  headers?: HeaderSource
  /** The collections to report. Default: all. Names that start with `_` are never reported. */
  collections?: string[]
  /** Fields, or dotted paths, left out of every event. The database keeps them. */
  exclude_fields?: string[]
  /** Quick retries after a 5xx, a network error or a time-out, from 0 to 20. Default: 3. */
  retries?: number
  /** Keeps events on disk until they are delivered. False means best effort. Default: true. */
  durable?: boolean
  /** How long one request may take. Default: 30,000. */
  timeout_ms?: number
  /** Requests in flight at once, from 1 to 256. Default: 8. */
  concurrency?: number
  /** The most that unsent events may take up on disk. Default: 256 MiB. */
  max_outbox_bytes?: number
  /** Signs every request: `whsec_` and then a key in base64. Never stored or logged. */
  signing_secret?: string
  /** Sends up to `max_events` events, from 1 to 10,000, in one request. Default: 100. */
  batch?: { max_events?: number }
}

/** Reports each change as a POST, PUT or DELETE that carries the whole document. */
export interface WebhookConfig extends ChannelConfig {
  /** The scope within which events arrive in the order of their writes. Default: 'document'. */
  order?: 'document' | 'collection' | 'database'
  /**
   * The most events that requests may carry at one time. With `durable: false`, the most pending.
   * Default: 512.
   */
  max_queue?: number
  /** Sends the requests. Default: the global `fetch`. */
  fetch?: typeof fetch
}

/** Reports each change as a POST that carries the changed fields. */
export interface SyncConfig extends ChannelConfig {
  /** The scope within which events arrive in the order of their writes. Default: 'collection'. */
  order?: 'collection' | 'database'
  /** The PEM text of a certificate authority to trust. */
  ca_certificate?: string
}

export interface DurabilityConfig {
  /**
   * Waits for the disk before a write resolves. When false, a power cut can lose the latest
   * writes, but a crash of the app cannot. Default: true.
   */
  flush_every_write?: boolean
}

/** What a config file, `TalaDBModule.initialize` and the `config` option of `openDB` hold. */
export interface Config {
  durability?: DurabilityConfig
  webhook?: WebhookConfig
  sync?: SyncConfig
}
