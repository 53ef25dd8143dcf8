import { headers } from './headers'
import {
  boolean,
  Fault,
  integer,
  mismatch,
  names,
  object,
  oneOf,
  reporting,
  type Rule,
  type Rules,
  string,
} from './rules'
import type { ChannelConfig, Config, HeaderSource, SyncConfig, WebhookConfig } from './types'

// What a URL, a secret or a certificate holds is for the core to judge: Hermes has no sound URL.
export const CHANNEL: Rules<ChannelConfig> = {
  enabled: boolean,
  endpoint: string,
  insert_endpoint: string,
  update_endpoint: string,
  delete_endpoint: string,
  headers: (value, path) =>
    typeof value === 'function' ? (value as HeaderSource) : headers(value, path),
  collections: names,
  exclude_fields: names,
  retries: integer(0, 20),
  durable: boolean,
  timeout_ms: integer(1),
  concurrency: integer(1, 256),
  max_outbox_bytes: integer(1, Number.MAX_SAFE_INTEGER),
  signing_secret: string,
  batch: object({ max_events: integer(1, 10_000) }),
}

function channel<T extends ChannelConfig>(rules: Rules<T>): Rule<T> {
  const keys = object(rules)
  return (value, path) => {
    const block = keys(value, path)
    if (block.enabled && block.endpoint === undefined) {
      throw new Fault(`"${path}.endpoint" is required when "${path}.enabled" is true.`)
    }
    return block
  }
}

const config = object<Config>({
  durability: object({ flush_every_write: boolean }),
  webhook: channel<WebhookConfig>({
    ...CHANNEL,
    order: oneOf('document', 'collection', 'database'),
    max_queue: integer(1),
    fetch: (value, path) => {
      if (typeof value !== 'function') throw mismatch(path, 'a function', value)
      return value as typeof fetch
    },
  }),
  sync: channel<SyncConfig>({
    ...CHANNEL,
    order: oneOf('collection', 'database'),
    ca_certificate: string,
  }),
})

/**
 * Returns a copy of a config without its undefined values, or throws INVALID_CONFIG naming the
 * key at fault. `source` is the file that it came from.
 */
export function checkConfig(value: unknown, source?: string): Config {
  return reporting(source, () => config(value, ''))
}

/** Does the same for headers. `where` is their path in messages, such as `webhook.headers`. */
export function checkHeaders(value: unknown, where: string): Record<string, string> {
  return reporting(undefined, () => headers(value, where))
}
