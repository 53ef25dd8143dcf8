import { ok } from './assert'
import { type Context, topic } from './case'
import type { Arrival, Rule } from './inbox'

export const CHANNELS = ['webhook', 'sync'] as const
export type ChannelName = (typeof CHANNELS)[number]
export type Wired = Awaited<ReturnType<typeof wire>>

/** Starts a list of cases, each of which runs once for each channel. */
export function channelTopic(title: string) {
  const { cases, test } = topic(title)
  const testEach = (name: string, run: (t: Context, channel: ChannelName) => Promise<void>) => {
    for (const channel of CHANNELS) test(`${name} (${channel})`, (t) => run(t, channel))
  }
  return { cases, test, testEach }
}

/** A new file whose channel reports to a new inbox of the real receiver, which follows `rules`. */
export async function wire(t: Context, channel: ChannelName, options?: object, ...rules: Rule[]) {
  const [inbox, name] = [await t.inbox(), t.path()]
  await inbox.script(...rules)
  const config = (more?: object) => ({ [channel]: { enabled: true, endpoint: inbox.url, ...more } })
  const db = await t.open(config(options), name)
  const delivery = db[channel]
  return {
    inbox,
    name,
    config,
    db,
    delivery,
    notes: db.collection('notes'),
    flush: () => flushed(delivery),
    reaches: (state: string) => t.until(() => delivery.status().state === state, state),
    arrived: (count: number) =>
      t.until(async () => (await inbox.requests()).length >= count, `request ${count}`),
    /** Each request as 'op id'. */
    log: async () => (await inbox.requests()).map((each) => `${opOf(each)} ${each.body.id}`),
    /** Each request as 'id authorization'. */
    tokens: async () =>
      (await inbox.requests()).map(({ body, headers }) => `${body.id} ${headers.authorization}`),
  }
}

export async function flushed(delivery: any): Promise<void> {
  const emptied = await delivery.flush(15_000)
  ok(emptied === true, `the outbox to empty, got ${JSON.stringify(delivery.status())}`)
}

export function countersOf(delivery: any) {
  const { pending, delivered, failed, dropped } = delivery.status()
  return { pending, delivered, failed, dropped }
}

function opOf({ method, body }: Arrival): string {
  return body._taladb_event ?? { POST: 'insert', PUT: 'update', DELETE: 'delete' }[method]
}
