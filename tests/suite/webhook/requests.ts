import { between, equal, ok, rejects } from '../harness/assert'
import { topic } from '../harness/case'
import { fieldsOf, stats, times } from '../harness/documents'

const { cases, testBoth } = topic('webhook requests')
export default cases

testBoth('the verb carries the operation, and the body its image', async (t, durable) => {
  const { backend, db, notes } = await t.reporting({ durable })
  const id = await notes.insert({ title: 'Draft' })
  const inserted = await notes.findOne({ _id: id })
  await notes.updateOne({ title: 'Draft' }, { $set: { done: true } })
  const updated = await notes.findOne({ _id: id })
  await notes.deleteOne({ done: true })
  await t.flush(db)

  equal(
    backend.calls.map(({ method, body }) => [method, body.collection, body.id, body.document]),
    [
      ['POST', 'notes', id, inserted],
      ['PUT', 'notes', id, updated],
      ['DELETE', 'notes', id, updated],
    ],
  )
  for (const { url, body } of backend.calls) {
    equal(url, backend.endpoint)
    equal(Object.keys(body).sort(), ['collection', 'document', 'event_id', 'id', 'timestamp'])
  }
  equal(db.webhookStats(), stats({ delivered: 3 }))
})

testBoth('a call that touches many documents makes a request for each', async (t, durable) => {
  const { backend, db, notes } = await t.reporting({ durable })
  const ids = await notes.insertMany(times(15, (n) => ({ old: n < 12 })))
  await notes.updateMany({ old: true }, { $set: { archived: true } })
  await notes.deleteMany({ archived: true })
  await t.flush(db)

  for (const [n, id] of ids.entries()) {
    equal(backend.log(id), n < 12 ? [`POST ${id}`, `PUT ${id}`, `DELETE ${id}`] : [`POST ${id}`])
  }
  equal(db.webhookStats(), stats({ delivered: 39 }))
})

testBoth('a write is sent without a flush', async (t, durable) => {
  const { backend, db, notes } = await t.reporting({ durable })
  for (const [n, _id] of ['a', 'b'].entries()) {
    await notes.insert({ _id })
    await t.until(() => db.webhookStats().delivered === n + 1, 'the delivery')
  }
  equal(backend.log(), ['POST a', 'POST b'])
})

testBoth('a request leaves only after its write can be read', async (t, durable) => {
  const reads: Promise<number>[] = []
  const { db, notes } = await t.reporting({ durable }, ({ body }) => {
    reads.push(notes.count({ _id: body.id }))
    return 200
  })
  await Promise.all(times(20, () => notes.insert({})))
  await t.flush(db)
  equal(
    await Promise.all(reads),
    times(20, () => 1),
  )
})

testBoth('each event has its own id, which is also its Idempotency-Key', async (t, durable) => {
  const first = await t.reporting({ durable })
  const second = await t.reporting({ durable })
  for (const { db, notes } of [first, second]) {
    await notes.insertMany(times(20, (n) => ({ _id: String(n) })))
    await notes.deleteMany({})
    await t.flush(db)
  }
  await first.db.close()
  const reopened = await t.open({ webhook: first.backend.webhook({ durable }) }, first.name)
  await reopened.collection('notes').insert({ _id: '0' })
  await t.flush(reopened)

  const calls = [...first.backend.calls, ...second.backend.calls]
  equal(new Set(calls.map(({ body }) => body.event_id)).size, 81)
  for (const { body, headers } of calls) {
    ok(typeof body.event_id === 'string' && body.event_id !== '', 'an event id')
    equal(headers['idempotency-key'], body.event_id)
  }
})

testBoth('a request is JSON, with the configured headers and no cookies', async (t, durable) => {
  const headers = { Authorization: 'Bearer token', 'X-App-Version': '2.1.0' }
  const { backend, db, notes } = await t.reporting({ durable, headers })
  await notes.insert({})
  await notes.deleteMany({})
  await t.flush(db)

  equal(backend.calls.length, 2)
  for (const call of backend.calls) {
    equal(call.headers, {
      authorization: 'Bearer token',
      'x-app-version': '2.1.0',
      'content-type': 'application/json',
      'idempotency-key': call.body.event_id,
    })
    equal(call.init.credentials, 'omit')
    equal(call.init.redirect, 'manual')
  }
})

testBoth("a backlog keeps each write's own image and time", async (t, durable) => {
  const { backend, db, notes } = await t.reporting({ durable }, () => 'hold')
  const start = Date.now()
  await notes.insert({ _id: 'a', n: 1 })
  await notes.updateOne({ _id: 'a' }, { $inc: { n: 1 } })
  await notes.updateOne({ _id: 'a' }, { $inc: { n: 1 } })
  await notes.deleteOne({ _id: 'a' })
  const end = Date.now()
  await t.until(() => Date.now() > end, 'the clock to move')
  backend.recover()
  await t.flush(db)

  equal(
    backend.calls.map(({ body }) => `n=${body.document.n} _v=${body.document._v}`),
    ['n=1 _v=1', 'n=2 _v=2', 'n=3 _v=3', 'n=3 _v=3'],
  )
  for (const { body } of backend.calls) between(body.timestamp, start, end, 'timestamp')
})

testBoth("a delete's timestamp is that of the delete", async (t, durable) => {
  const { backend, db, notes } = await t.reporting({ durable })
  await notes.insert({})
  const inserted = Date.now()
  await t.until(() => Date.now() > inserted, 'the clock to move')
  await notes.deleteOne({})
  await t.flush(db)
  between(backend.calls[1].body.timestamp, inserted + 1, Date.now(), 'timestamp')
})

testBoth('an update that changes no value is reported', async (t, durable) => {
  const { backend, db, notes } = await t.reporting({ durable })
  await notes.insert({ _id: 'a', n: 1 })
  await notes.updateOne({ _id: 'a' }, { $set: { n: 1 } })
  await t.flush(db)
  equal(backend.log(), ['POST a', 'PUT a'])
})

testBoth('reads, misses and refused writes report nothing', async (t, durable) => {
  const { backend, db, notes } = await t.reporting({ durable })
  await notes.insertMany([
    { _id: 'a', n: 1 },
    { _id: 'b', n: 'text' },
  ])
  await Promise.all([
    notes.find(),
    notes.updateMany({ n: 5 }, { $set: { n: 6 } }),
    notes.deleteOne({ _id: 'nobody' }),
    rejects(notes.insertMany([{ _id: 'c' }, { _id: 'a' }]), 'DUPLICATE_KEY'),
    rejects(notes.updateMany({}, { $inc: { n: 1 } }), 'INVALID_UPDATE'),
    notes.insert({ _id: 'd' }),
  ])
  await t.flush(db)
  equal(backend.log().sort(), ['POST a', 'POST b', 'POST d'])
  equal(db.webhookStats(), stats({ delivered: 3 }))
})

testBoth('typed values travel as ISO text, base64 and numbers', async (t, durable) => {
  const { backend, db, notes } = await t.reporting({ durable })
  const dates = [1709210096789, 0, -1, -62198755200000, 8.64e15].map((time) => new Date(time))
  await notes.insert({
    dates,
    nested: { bytes: new Uint8Array([251, 255, 0, 1]) },
    vector: new Float32Array([0.5, -2, 1024]),
    inexact: new Float32Array([0.1]),
  })
  await t.flush(db)

  const { inexact, ...exact } = fieldsOf(backend.calls[0].body.document) as any
  equal(exact, {
    dates: dates.map((date) => date.toISOString()),
    nested: { bytes: '+/8AAQ==' },
    vector: [0.5, -2, 1024],
  })
  equal(inexact.map(Math.fround), [Math.fround(0.1)])
})

testBoth('odd names, keys and numbers reach the body unchanged', async (t, durable) => {
  const { backend, db } = await t.reporting({ durable })
  const odd = 'a"\\\0\n🙂'
  const fields = JSON.parse(
    '{"$date": 1, "x": [{"$date": 5}, {"$$ref": "r"}], "__proto__": {"a.b": 0.30000000000000004}}',
  )
  const notes = db.collection('a"\\🙂')
  await notes.insert(Object.fromEntries([['_id', odd], ...Object.entries(fields)]))
  await notes.deleteMany({})
  await t.flush(db)

  equal(backend.calls.length, 2)
  for (const { body } of backend.calls) {
    equal([body.collection, body.id, fieldsOf(body.document)], ['a"\\🙂', odd, fields])
  }
})

testBoth("':memory:' reports too", async (t, durable) => {
  const backend = t.backend()
  const db = await t.open({ webhook: backend.webhook({ durable }) }, ':memory:')
  await db.collection('notes').insert({ _id: 'a' })
  await t.flush(db)
  equal(backend.log(), ['POST a'])
})
