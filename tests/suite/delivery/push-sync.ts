import { between, equal, matches, rejects } from '../harness/assert'
import { topic } from '../harness/case'
import { countersOf, flushed, type Wired, wire } from '../harness/channel'
import { stats, times, ULID } from '../harness/documents'

const { cases, test, testBoth } = topic('push sync')
export default cases

/** Inserts, updates and deletes one document, and gives the three requests. */
async function lifeOf(w: Wired, document: object, update: object) {
  await w.notes.insert({ _id: 'a', ...document })
  await w.notes.updateOne({}, update)
  await w.notes.deleteOne({})
  await w.flush()
  return w.inbox.requests()
}

testBoth('each change is a POST with its own payload', async (t, durable) => {
  const w = await wire(t, 'sync', { durable, headers: { 'X-Key': 'k' } })
  const start = Date.now()
  const update = { $set: { role: 'admin', name: 'Ann', seen: new Date(0) }, $unset: { old: true } }
  const requests = await lifeOf(w, { name: 'Ann', role: 'user', old: 1 }, update)
  const payloads = requests.map(({ method, headers, body: { timestamp, ...payload } }) => {
    equal([method, headers['content-type'], headers['x-key']], ['POST', 'application/json', 'k'])
    matches(headers['idempotency-key'], ULID)
    between(timestamp, start, Date.now(), 'timestamp')
    return payload
  })
  const about = { collection: 'notes', id: 'a' }
  const changes = { role: 'admin', seen: '1970-01-01T00:00:00.000Z', old: null }
  equal(payloads, [
    { _taladb_event: 'insert', ...about, document: { name: 'Ann', role: 'user', old: 1 } },
    { _taladb_event: 'update', ...about, changes },
    { _taladb_event: 'delete', ...about },
  ])
})

test('exclusions strip documents and changes, and a nested change is sent whole', async (t) => {
  const w = await wire(t, 'sync', { exclude_fields: ['vector', 'user.pin', 'absent'] })
  const document = { vector: [1], user: { pin: 1, age: 1, name: 'Ann' } }
  const [insert, update] = await lifeOf(w, document, { $set: { vector: [2], 'user.age': 2 } })
  equal(insert.body.document, { user: { age: 1, name: 'Ann' } })
  equal(update.body.changes, { user: { age: 2, name: 'Ann' } })
})

test('an override takes its own operation', async (t) => {
  const w = await wire(t, 'sync')
  const { url } = w.inbox
  await t.open(w.config({ insert_endpoint: `${url}/i`, delete_endpoint: `${url}/d` }), w.name)
  const requests = await lifeOf(w, {}, { $set: { n: 1 } })
  equal(
    requests.map(({ path }) => path),
    ['/i', '', '/d'],
  )
})

test("a collection's events arrive in the order of their writes", async (t) => {
  const w = await wire(t, 'sync', {}, { status: 500, times: 1 })
  await w.notes.insertMany(times(40, (n) => ({ _id: `d${n}` })))
  await w.flush()
  equal(
    (await w.log()).slice(1),
    times(40, (n) => `insert d${n}`),
  )
})

test('a retry of a refused update still removes its fields', async (t) => {
  const w = await wire(t, 'sync', {}, { times: 1 }, { status: 400, times: 1 })
  await w.notes.insert({ kept: 1, gone: 1 })
  await w.notes.updateOne({}, { $unset: { gone: true } })
  await w.flush()
  await w.delivery.retry()
  await w.flush()
  equal((await w.inbox.requests())[2].body.changes, { kept: 1, gone: null })
})

test('the block may come from config or initialize, and needs an endpoint', async (t) => {
  const [inbox, name] = [await t.inbox(), t.path()]
  const config = { sync: { enabled: true, endpoint: inbox.url } }
  await t.taladb.TalaDBModule.initialize(name, JSON.stringify(config))
  const off = { sync: { endpoint: inbox.url } }
  for (const db of [await t.open({ config }), await t.open({}, name), await t.open(off)]) {
    await db.collection('notes').insert({})
    await flushed(db.sync)
  }
  equal((await inbox.requests()).length, 2)
  await rejects(t.open({ sync: { enabled: true } }), 'INVALID_CONFIG', 'endpoint')
})

test('sync and the webhook run together, and neither holds up the other', async (t) => {
  const w = await wire(t, 'sync', { exclude_fields: ['n'] })
  const backend = t.backend(() => 401)
  await t.open({ webhook: backend.webhook() }, w.name)
  await w.notes.insert({ n: 1 })
  await w.flush()
  await t.until(() => w.db.webhook.status().state === 'unauthorized', 'the 401')
  equal([backend.calls[0].body.document.n, (await w.inbox.requests())[0].body.document], [1, {}])
  w.delivery.pause()
  await w.notes.insert({})
  equal(await w.db.webhook.clear(), 2)
  equal(countersOf(w.delivery), stats({ pending: 1, delivered: 1 }))
})
