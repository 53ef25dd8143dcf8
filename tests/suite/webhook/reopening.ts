import { equal, includes, ok } from '../harness/assert'
import { type Context, topic } from '../harness/case'
import { fieldsOf, stats, times } from '../harness/documents'

const { cases, test, testBoth } = topic('webhook across opens')
export default cases

/** A closed file whose backend refused the insert and update of the document 'a'. */
async function withBacklog(t: Context, options?: object) {
  const { backend, db, name, notes } = await t.reporting({ retries: 0, ...options }, () => 503)
  await notes.insert({ _id: 'a', title: 'first', pin: 1234 })
  await notes.updateOne({ _id: 'a' }, { $set: { title: 'second' } })
  await t.until(() => backend.calls.length > 0, 'the first attempt')
  await db.close()
  return { name, refused: backend.calls }
}

/** Opens the file with a healthy backend, and gives that backend once it has had everything. */
async function deliver(t: Context, name: string, options?: object) {
  const backend = t.backend()
  const db = await t.open({ webhook: backend.webhook(options) }, name)
  await t.flush(db)
  await db.close()
  return backend
}

test('a backlog goes at the next open, unchanged, with no write or flush', async (t) => {
  const { name, refused } = await withBacklog(t)
  const backend = t.backend(() => 'hold')
  const db = await t.open({ webhook: backend.webhook() }, name)
  equal(db.webhookStats(), stats({ pending: 2 }))
  backend.recover()
  await t.until(() => db.webhookStats().pending === 0, 'the backlog')
  equal(backend.log(), ['POST a', 'PUT a'])
  equal(backend.calls[0].text, refused[0].text)
  equal(db.webhookStats(), stats({ delivered: 2 }))
})

test('a backlog goes to the endpoint of now, without the fields excluded now', async (t) => {
  const { name, refused } = await withBacklog(t, { headers: { 'X-Old': 'old' } })
  const endpoint = `${refused[0].url}/moved`
  const { calls } = await deliver(t, name, { endpoint, exclude_fields: ['pin'] })
  equal(
    calls.map(({ url, headers, body }) => [url, headers['x-old'], fieldsOf(body.document)]),
    [
      [endpoint, undefined, { title: 'first' }],
      [endpoint, undefined, { title: 'second' }],
    ],
  )
})

test('a field that was excluded at the write stays out', async (t) => {
  const { name } = await withBacklog(t, { exclude_fields: ['pin'] })
  const { calls } = await deliver(t, name)
  equal(
    calls.map(({ body }) => fieldsOf(body.document)),
    [{ title: 'first' }, { title: 'second' }],
  )
})

test('delivered and refused events are not sent again, and counters start afresh', async (t) => {
  const { backend, db, name, notes } = await t.reporting({}, ({ body }) => Number(body.id))
  await notes.insertMany([{ _id: '200' }, { _id: '400' }])
  await t.flush(db)
  equal(db.webhookStats(), stats({ delivered: 1, failed: 1 }))
  await db.close()

  const reopened = await t.open({ webhook: backend.webhook() }, name)
  await t.flush(reopened)
  equal(reopened.webhookStats(), stats())
  equal(backend.calls.length, 2)
})

test('an open without an endpoint warns that events are waiting, and keeps them', async (t) => {
  const { name } = await withBacklog(t)
  t.warnings.length = 0
  const db = await t.open({}, name)
  await t.until(() => t.warnings.length > 0, 'a warning')
  includes(t.warnings[0], 'wait')
  equal(db.webhookStats(), stats({ pending: 2 }))
  equal(await db.flushWebhook(20), false)
  await db.close()
  equal((await deliver(t, name)).log(), ['POST a', 'PUT a'])
})

for (const [what, options] of Object.entries({ 'no block': {}, 'an inert one': { webhook: {} } })) {
  test(`the file's capture settings bind an open with ${what}`, async (t) => {
    const { db, name } = await t.reporting({ collections: ['notes'], exclude_fields: ['pin'] })
    await db.close()

    const plain = await t.open(options, name)
    await plain.collection('notes').insert({ _id: 'a', title: 'a', pin: 1234 })
    await plain.collection('cache').insert({ _id: 'b' })
    await plain.close()

    const backend = await deliver(t, name)
    equal(backend.log(), ['POST a'])
    equal(fieldsOf(backend.calls[0].body.document), { title: 'a' })
  })
}

test('enabled: false stops capture, for later opens too', async (t) => {
  const { db, name } = await t.reporting()
  await db.close()
  for (const options of [{ webhook: { enabled: false } }, {}]) {
    const quiet = await t.open(options, name)
    await quiet.collection('notes').insert({})
    await quiet.close()
  }
  equal((await deliver(t, name)).log(), [])
})

test('a backlog is not lost to an open that is off or best effort', async (t) => {
  const { name } = await withBacklog(t)
  await (await t.open({ webhook: { enabled: false } }, name)).close()
  const bestEffort = await deliver(t, name, { durable: false })
  const durable = await deliver(t, name)
  equal([...bestEffort.log(), ...durable.log()], ['POST a', 'PUT a'])
})

testBoth('two handles share one sender and one set of counters', async (t, durable) => {
  const { backend, db, name, notes } = await t.reporting({ durable })
  const same = await t.open({ webhook: backend.webhook({ durable }) }, name)
  const plain = await t.open({}, name)
  const writers = [notes, same.collection('notes'), plain.collection('notes')]
  const ids = await Promise.all(times(30, (n) => writers[n % 3].insert({})))
  await t.flush(plain)
  equal(backend.calls.map(({ body }) => body.id).sort(), ids.sort())
  for (const handle of [db, same, plain]) equal(handle.webhookStats(), stats({ delivered: 30 }))
  equal(t.warnings, [])
})

testBoth("a later open's block replaces the earlier one", async (t, durable) => {
  const { backend, db, name, notes } = await t.reporting({ durable, exclude_fields: ['title'] })
  const later = t.backend()
  await t.open({ webhook: later.webhook({ durable }) }, name)
  await notes.insert({ _id: 'a', title: 'a' })
  await t.flush(db)
  equal([backend.log(), later.log()], [[], ['POST a']])
  equal(later.calls[0].body.document.title, 'a')
})

testBoth('replacing the block in mid-request loses nothing and keeps order', async (t, durable) => {
  const { backend, db, name, notes } = await t.reporting({ durable }, () => 'hold')
  await notes.insert({ _id: 'a' })
  await notes.deleteOne({ _id: 'a' })
  await t.until(() => backend.held.length > 0, 'the first request')
  const later = t.backend()
  await t.open({ webhook: later.webhook({ durable }) }, name)
  backend.recover()
  await t.flush(db)
  equal(backend.log(), ['POST a'])
  // The insert may be repeated at the new endpoint, as its first answer had not come.
  ok(/^(POST a,)?DELETE a$/.test(later.log().join()), `the delete to come last in ${later.log()}`)
})

testBoth('delivery goes on when the handle that set it up closes', async (t, durable) => {
  const { backend, db, name } = await t.reporting({ durable })
  const other = await t.open({}, name)
  await db.close()
  await other.collection('notes').insert({ _id: 'a' })
  await t.flush(other)
  equal(backend.log(), ['POST a'])
})
