import { equal, ok } from '../harness/assert'
import { inTurn } from '../harness/backend'
import { topic } from '../harness/case'
import { stats, times } from '../harness/documents'

const { cases, test, testBoth } = topic('webhook retries')
export default cases

const offline = () => new TypeError('Network request failed')

testBoth('any 2xx counts as delivered', async (t, durable) => {
  const { backend, db, notes } = await t.reporting({ durable }, ({ body }) => Number(body.id))
  await notes.insertMany(['200', '201', '202', '204', '299'].map((_id) => ({ _id })))
  await t.flush(db)
  equal(backend.calls.length, 5)
  equal(db.webhookStats(), stats({ delivered: 5 }))
})

testBoth('5xx and network errors are retried with the same request', async (t, durable) => {
  const { backend, db, notes } = await t.reporting({ durable }, inTurn(500, offline(), 503))
  await notes.insert({})
  await t.flush(db)

  const [first] = backend.calls
  equal(
    backend.calls.map(({ method, text, headers }) => [method, text, headers['idempotency-key']]),
    times(4, () => ['POST', first.text, first.body.event_id]),
  )
  equal(db.webhookStats(), stats({ delivered: 1 }))
})

testBoth('a fetch that throws instead of rejecting is retried', async (t, durable) => {
  let attempts = 0
  const fetch = () => {
    if (++attempts === 1) throw offline()
    return Promise.resolve({ status: 200 })
  }
  const { db, notes } = await t.reporting({ durable, fetch })
  await notes.insert({})
  await t.flush(db)
  equal(attempts, 2)
  equal(db.webhookStats(), stats({ delivered: 1 }))
})

testBoth('a request that outlasts timeout_ms is retried', async (t, durable) => {
  const { backend, db, notes } = await t.reporting({ durable, timeout_ms: 50 }, inTurn('hold'))
  await notes.insert({ _id: 'a' })
  await t.flush(db)
  equal(backend.log(), ['POST a', 'POST a'])
  equal(db.webhookStats(), stats({ delivered: 1 }))
})

testBoth('a 4xx fails at once, and later events pass it', async (t, durable) => {
  const { backend, db, notes } = await t.reporting({ durable }, ({ method, body }) =>
    method === 'POST' ? Number(body.id) : 200,
  )
  const statuses = ['400', '403', '404', '413', '422']
  await notes.insertMany(statuses.map((_id) => ({ _id })))
  await notes.deleteMany({})
  await t.flush(db)
  for (const id of statuses) equal(backend.log(id), [`POST ${id}`, `DELETE ${id}`])
  equal(db.webhookStats(), stats({ delivered: 5, failed: 5 }))
})

test('best effort retries no 4xx and no redirect', async (t) => {
  const { backend, db, notes } = await t.reporting({ durable: false }, ({ body }) => +body.id)
  const statuses = ['301', '307', '401', '408', '409', '425', '429']
  await notes.insertMany(statuses.map((_id) => ({ _id })))
  await t.flush(db)
  equal(backend.calls.length, 7)
  equal(db.webhookStats(), stats({ failed: 7 }))
})

test('best effort gives up after three retries, and goes on to the next event', async (t) => {
  const { backend, db, notes } = await t.reporting({ durable: false }, ({ method }) =>
    method === 'POST' ? 500 : 200,
  )
  await notes.insert({ _id: 'a' })
  await notes.deleteOne({ _id: 'a' })
  await t.flush(db)
  equal(backend.log(), [...times(4, () => 'POST a'), 'DELETE a'])
  equal(db.webhookStats(), stats({ delivered: 1, failed: 1 }))
})

test('retries sets the number of retries', async (t) => {
  for (const retries of [0, 1]) {
    const { backend, db, notes } = await t.reporting({ durable: false, retries }, offline)
    await notes.insert({})
    await t.flush(db)
    equal(backend.calls.length, retries + 1)
    equal(db.webhookStats(), stats({ failed: 1 }))
  }
})

test('best effort tries every document however many fail', async (t) => {
  const { backend, db, notes } = await t.reporting({ durable: false, retries: 0 }, offline)
  await notes.insertMany(times(100, () => ({})))
  await t.flush(db)
  equal(backend.calls.length, 100)
  equal(db.webhookStats(), stats({ failed: 100 }))
})

test('by default an event outlasts its retries, and goes with no further write', async (t) => {
  const { backend, db, notes } = await t.reporting({ retries: 1 }, inTurn(500, offline()))
  await notes.insert({})
  await t.until(() => db.webhookStats().pending === 0, 'the long backoff')
  equal(
    backend.calls.map(({ text }) => text),
    times(3, () => backend.calls[0].text),
  )
  equal(db.webhookStats(), stats({ delivered: 1 }))
})

test('by default 408, 409, 425 and 429 are retried', async (t) => {
  for (const status of [408, 409, 425, 429]) {
    const { backend, db, notes } = await t.reporting({}, inTurn(status))
    await notes.insert({})
    await t.flush(db)
    equal(backend.calls.length, 2, `the attempts after ${status}`)
    equal(db.webhookStats(), stats({ delivered: 1 }))
  }
})

test('by default a 401 or a redirect keeps the event', async (t) => {
  for (const status of [401, 302]) {
    const { backend, db, name, notes } = await t.reporting({}, () => status)
    await notes.insert({})
    await t.until(() => backend.calls.length > 0, 'the first attempt')
    await db.close()

    const healthy = t.backend()
    await t.flush(await t.open({ webhook: healthy.webhook() }, name))
    equal(
      healthy.calls.map(({ text }) => text),
      [backend.calls[0].text],
    )
  }
})

test('one document that keeps failing does not stop the others', async (t) => {
  const { backend, db, notes } = await t.reporting({ retries: 0 }, ({ body }) =>
    body.id === 'poison' ? 500 : 200,
  )
  await notes.insert({ _id: 'poison' })
  await notes.updateOne({ _id: 'poison' }, { $set: { n: 1 } })
  await t.until(() => backend.calls.length > 0, 'the first attempt')
  await notes.insertMany(times(100, () => ({})))
  await t.until(() => db.webhookStats().delivered === 100, 'the other documents')
  equal(db.webhookStats(), stats({ delivered: 100, pending: 2 }))
  ok(!backend.log().includes('PUT poison'), 'the update to wait for its insert')
})

test('an endpoint that is down is probed, and then gets the whole backlog', async (t) => {
  const { backend, db, notes } = await t.reporting({ retries: 0 }, offline)
  const ids = await notes.insertMany(times(300, () => ({})))
  await t.until(() => backend.calls.length >= 8, 'the first attempts')
  equal(await db.flushWebhook(300), false)
  ok(backend.calls.length < 100, `most documents to be spared, got ${backend.calls.length} calls`)
  equal(db.webhookStats(), stats({ pending: 300 }))

  backend.calls.length = 0
  backend.answer = () => 'hold'
  equal(await db.flushWebhook(100), false)
  await t.until(() => backend.held.length > 0, 'a probe')
  equal(backend.held.length, 1, 'the probes at once')

  backend.recover()
  await t.flush(db)
  equal(backend.calls.map(({ body }) => body.id).sort(), ids)
  equal(db.webhookStats(), stats({ delivered: 300 }))
})
