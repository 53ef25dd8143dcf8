// What the webhook adds to a write while its endpoint is down, and how fast its outbox drains.
import assert from 'node:assert/strict'
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { openDB } from '../dist/node.mjs'
import { cities } from './cities.mjs'
import { against, alternate, figure, printTable, time } from './measure.mjs'
import { reply } from './reply.mjs'

const RUNS = [
  { scale: 1, rounds: 5 },
  { scale: 10, rounds: 3 },
]
const CONCURRENCY = 8
const BATCH = { max_events: 100 }
const FLUSH_MS = 600_000

const WRITES = [
  {
    name: (count) => `\`insertMany\` of ${count}`,
    count: 100_000,
    write: (collection, documents) => collection.insertMany(documents),
  },
  {
    name: (count) => `${count} inserts, each awaited`,
    count: 1000,
    async write(collection, documents) {
      for (const document of documents) await collection.insert(document)
    },
  },
]

/** Gives `work` a new database with the indexes of the `sql` benchmark, and then removes it. */
async function withDatabase(parent, webhook, work) {
  const folder = mkdtempSync(join(parent, 'delivery-'))
  const db = await openDB(join(folder, 'cities.db'), { webhook })
  const collection = db.collection('cities')
  await collection.createIndex('country')
  await collection.createIndex('lat')
  const result = await work(collection, db.webhook)
  // Or closing would wait for the backlog.
  db.webhook.pause()
  await db.close()
  rmSync(folder, { recursive: true })
  return result
}

function webhookTo(port, options) {
  return {
    enabled: true,
    endpoint: `http://127.0.0.1:${port}/events`,
    concurrency: CONCURRENCY,
    max_outbox_bytes: 2 ** 30,
    ...options,
  }
}

async function closedPort() {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address()
  await once(server.close(), 'close')
  return port
}

async function compareWrites(folder, { scale, rounds }, { name, count, write }) {
  const documents = cities(0, count * scale)
  const side = (webhook) => () =>
    withDatabase(folder, webhook, async (collection, delivery) => {
      const timed = await time(() => write(collection, documents))
      assert.equal(await collection.count(), documents.length)
      assert.equal(delivery.status().pending, webhook.enabled ? documents.length : 0)
      return timed
    })
  const down = webhookTo(await closedPort())
  const [on, off] = await alternate(rounds, [side(down), side({ enabled: false })])
  const ratio = on.ms / off.ms
  const times = [on, off].map(({ ms }) => `${figure(ms)} ms`)
  return [name(figure(documents.length)), ...times, ratio.toFixed(2), against(ratio, 1.4)]
}

/** Queues an event for each document, and then times their delivery. */
function drain(folder, webhook, documents) {
  return withDatabase(folder, webhook, async (collection, delivery) => {
    delivery.pause()
    await collection.insertMany(documents)
    return time(async () => {
      delivery.resume()
      assert.ok(await delivery.flush(FLUSH_MS), 'The outbox did not drain.')
    })
  })
}

/** The requests that TalaDB makes for these documents, for the bare loop to repeat. */
async function recordRequests(folder, port, documents) {
  const requests = []
  const record = async (url, { method, headers, body }) => {
    requests.push([url, { method, headers, body }])
    return { status: 204 }
  }
  await drain(folder, webhookTo(port, { fetch: record }), documents)
  return requests
}

function fetchAll(requests) {
  const queue = requests.values()
  const work = async () => {
    for (const [url, options] of queue) assert.equal((await fetch(url, options)).status, 204)
  }
  return Promise.all(Array.from({ length: CONCURRENCY }, work))
}

async function compareDrains(folder, { scale, rounds }, receiver, port) {
  const documents = cities(0, 5000 * scale)
  const requests = await recordRequests(folder, port, documents)
  const checked = (send) => async () => {
    const { ms } = await send()
    const { events, bytes } = await reply(receiver, 'count')
    assert.equal(events, documents.length)
    return { ms, result: bytes }
  }
  const [bare, single, batched] = await alternate(rounds, [
    checked(() => time(() => fetchAll(requests))),
    checked(() => drain(folder, webhookTo(port), documents)),
    checked(() => drain(folder, webhookTo(port, { batch: BATCH }), documents)),
  ])
  assert.equal(single.result, bare.result, 'The sides sent different bodies.')
  const row = (name, { ms }, least) => [
    `${figure(documents.length)} events, ${name}`,
    ...[ms, bare.ms].map((taken) => figure((documents.length / taken) * 1000)),
    (bare.ms / ms).toFixed(2),
    `≥ ${least}${bare.ms / ms >= least ? '' : ' **missed**'}`,
  ]
  return [row('one a request', single, 0.8), row(`in batches of ${BATCH.max_events}`, batched, 10)]
}

export async function run(folder) {
  const writes = [['Work', 'Webhook on', 'Webhook off', 'Ratio', 'Target']]
  for (const work of WRITES) {
    for (const size of RUNS) writes.push(await compareWrites(folder, size, work))
  }
  printTable('Writes while the endpoint is down', writes)

  const receiver = fork(new URL('delivery-receiver.mjs', import.meta.url))
  const port = await reply(receiver)
  const drains = [['Backlog', 'TalaDB', 'Bare `fetch`, one a request', 'Ratio', 'Target']]
  for (const size of RUNS) drains.push(...(await compareDrains(folder, size, receiver, port)))
  receiver.disconnect()
  printTable(`Events delivered a second, ${CONCURRENCY} requests at once`, drains)
}
