import { equal, includes, ok } from '../harness/assert'
import { inTurn } from '../harness/backend'
import { topic } from '../harness/case'
import { stats, times } from '../harness/documents'

const { cases, test, testBoth } = topic('webhook queue')
export default cases

testBoth(
  'an endpoint that hangs does not stall writes, which count at once',
  async (t, durable) => {
    const { backend, db, notes } = await t.reporting({ durable }, () => 'hold')
    equal(db.webhookStats(), stats())
    for (let written = 1; written <= 20; written++) {
      await notes.insert({})
      equal(db.webhookStats(), stats({ pending: written }))
    }
    backend.recover()
    await t.flush(db)
    equal(db.webhookStats(), stats({ delivered: 20 }))
  },
)

testBoth('webhookStats gives a snapshot', async (t, durable) => {
  const { db, notes } = await t.reporting({ durable })
  const earlier = db.webhookStats()
  await notes.insert({})
  await t.flush(db)
  equal(earlier, stats())
})

test('by default a burst beyond max_queue loses nothing', async (t) => {
  const { backend, db, notes } = await t.reporting({}, () => 'hold')
  const ids = await notes.insertMany(times(2000, (n) => ({ n })))
  equal(db.webhookStats(), stats({ pending: 2000 }))
  backend.recover()
  await t.flush(db)
  equal(backend.calls.map(({ body }) => body.id).sort(), ids)
  equal(db.webhookStats(), stats({ delivered: 2000 }))
  equal(t.warnings, [])
})

test('best effort holds 512 events, and drops the rest with a warning', async (t) => {
  const { db, notes } = await t.reporting({ durable: false }, () => 'hold')
  await notes.insertMany(times(512, () => ({})))
  equal(t.warnings, [])
  await notes.insertMany(times(88, () => ({})))
  equal(db.webhookStats(), stats({ pending: 512, dropped: 88 }))
  equal(await notes.count(), 600)
  await t.until(() => t.warnings.length > 0, 'a warning')
  includes(t.warnings[0], 'max_queue')
  ok(t.warnings.length < 88, 'fewer warnings than drops')
})

test('best effort drops the newest events, and takes more when there is room', async (t) => {
  const { backend, db, notes } = await t.reporting({ durable: false, max_queue: 2 }, () => 'hold')
  await notes.insertMany(['a', 'b', 'c', 'd'].map((_id) => ({ _id })))
  backend.recover()
  await t.flush(db)
  await notes.insert({ _id: 'e' })
  await t.flush(db)
  equal(backend.log().sort(), ['POST a', 'POST b', 'POST e'])
  equal(db.webhookStats(), stats({ delivered: 3, dropped: 2 }))
})

testBoth('flushWebhook is false on time-out and true once empty', async (t, durable) => {
  const { backend, db, notes } = await t.reporting({ durable }, () => 'hold')
  equal(await db.flushWebhook(1000), true)
  await notes.insert({})
  const patient = [db.flushWebhook(15_000), db.flushWebhook()]
  equal(await db.flushWebhook(20), false)
  equal(await db.flushWebhook(0), false)
  equal(db.webhookStats(), stats({ pending: 1 }))
  backend.recover()
  equal(await Promise.all(patient), [true, true])
  equal(backend.calls.length, 1)
})

testBoth('flushWebhook covers writes that were not awaited', async (t, durable) => {
  const { backend, db, notes } = await t.reporting({ durable })
  const writes = times(20, () => notes.insert({}))
  await t.flush(db)
  equal(backend.calls.length, 20)
  await Promise.all(writes)
})

testBoth('close delivers what is queued, and what is still being written', async (t, durable) => {
  const { backend, db, notes } = await t.reporting({ durable })
  await notes.insertMany(times(100, () => ({})))
  const unawaited = notes.deleteMany({})
  await db.close()
  equal(backend.calls.length, 200)
  equal(await unawaited, 100)
})

testBoth('close waits for an answer and for quick retries', async (t, durable) => {
  const { backend, db, name, notes } = await t.reporting({ durable }, inTurn('hold', 500))
  await notes.insert({ _id: 'a' })
  const closed = db.close()
  await t.until(() => backend.held.length > 0, 'the first attempt')
  backend.release(500)
  await closed
  equal(backend.log(), ['POST a', 'POST a', 'POST a'])

  const reopened = await t.open({ webhook: backend.webhook({ durable }) }, name)
  equal(reopened.webhookStats(), stats())
})

test('close gives up on a request that hangs, and only best effort loses it', async (t) => {
  // Side by side, since each close takes its full five seconds.
  const resent = await Promise.all(
    [true, false].map(async (durable) => {
      const { backend, db, name, notes } = await t.reporting({ durable }, inTurn('hold'))
      await notes.insert({})
      await db.close()
      await t.flush(await t.open({ webhook: backend.webhook({ durable }) }, name))
      const [first, ...later] = backend.calls
      return later.map(({ text }) => text === first.text)
    }),
  )
  equal(resent, [[true], []])
})
