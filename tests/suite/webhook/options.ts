import { equal, includes, lacks, rejects } from '../harness/assert'
import { topic } from '../harness/case'
import { fieldsOf, stats } from '../harness/documents'

const { cases, test, testBoth } = topic('webhook options')
export default cases

async function insertUpdateDelete(notes: any, document: object, options?: object) {
  const _id = await notes.insert(document, options)
  await notes.updateOne({ _id }, { $set: { done: true } }, options)
  await notes.deleteOne({ _id }, options)
}

test('without a webhook the counters are zero and a flush succeeds', async (t) => {
  const db = await t.open()
  await db.collection('notes').insert({})
  equal(db.webhookStats(), stats())
  equal(await db.flushWebhook(0), true)
  equal(t.warnings, [])
})

for (const enabled of [undefined, false]) {
  test(`a block with enabled: ${enabled} sends nothing, then or later`, async (t) => {
    const { backend, db, name, notes } = await t.reporting({ enabled })
    await notes.insert({ _id: 'quiet' })
    equal(db.webhookStats(), stats())
    await db.close()

    const reopened = await t.open({ webhook: backend.webhook() }, name)
    await reopened.collection('notes').insert({ _id: 'loud' })
    await t.flush(reopened)
    equal(backend.log(), ['POST loud'])
  })
}

test('a block that is off needs no endpoint', async (t) => {
  for (const webhook of [{}, { enabled: false }]) {
    equal((await t.open({ webhook })).webhookStats(), stats())
  }
})

test('the block may also be given inside config', async (t) => {
  const backend = t.backend()
  const db = await t.open({ config: { webhook: backend.webhook() } })
  await db.collection('notes').insert({ _id: 'a' })
  await t.flush(db)
  equal(backend.log(), ['POST a'])
})

testBoth('an override takes its own operation and leaves the others', async (t, durable) => {
  const operations = ['insert', 'update', 'delete']
  for (const overridden of operations) {
    const backend = t.backend()
    const special = `${backend.endpoint}/${overridden}?key=1`
    const webhook = backend.webhook({ durable, [`${overridden}_endpoint`]: special })
    const db = await t.open({ webhook })
    await insertUpdateDelete(db.collection('notes'), {})
    await t.flush(db)
    equal(
      backend.calls.map(({ url }) => url),
      operations.map((operation) => (operation === overridden ? special : backend.endpoint)),
    )
  }
})

testBoth('collections narrows what is reported', async (t, durable) => {
  const { backend, db } = await t.reporting({ durable, collections: ['orders', 'invoices'] })
  for (const name of ['cache', 'orders', 'Orders', 'orders_old', 'invoices']) {
    await db.collection(name).insert({ _id: name })
  }
  await insertUpdateDelete(db.collection('cache'), {})
  await t.flush(db)
  equal(backend.log().sort(), ['POST invoices', 'POST orders'])
  equal(db.webhookStats(), stats({ delivered: 2 }))
})

test('an empty list of collections reports none', async (t) => {
  const { db, notes } = await t.reporting({ collections: [] })
  await notes.insert({})
  equal(db.webhookStats(), stats())
})

testBoth('reserved collections are never reported, even when listed', async (t, durable) => {
  for (const collections of [undefined, ['_private', 'notes']]) {
    const { backend, db, notes } = await t.reporting({ durable, collections })
    await insertUpdateDelete(db.collection('_private'), {})
    await notes.insert({ _id: 'a' })
    await t.flush(db)
    equal(backend.log(), ['POST a'])
  }
})

testBoth('a write with report: false makes no event', async (t, durable) => {
  const { backend, db, notes } = await t.reporting({ durable })
  const quiet = { report: false }
  await insertUpdateDelete(notes, {}, quiet)
  await notes.insertMany([{ _id: 'a' }, { _id: 'b' }], quiet)
  await notes.updateMany({}, { $set: { n: 1 } }, quiet)
  await notes.deleteMany({ _id: 'a' }, quiet)
  await notes.deleteMany({})
  await t.flush(db)
  equal(backend.log(), ['DELETE b'])
})

testBoth('exclude_fields strips every payload and not the database', async (t, durable) => {
  const exclude_fields = ['embedding', 'absent']
  const { backend, db, notes } = await t.reporting({ durable, exclude_fields })
  const kept = { title: 'a', inner: { embedding: 1 } }
  await notes.insert({ _id: 'a', ...kept, embedding: new Float32Array([1]) })
  await notes.updateOne({ _id: 'a' }, { $set: { embedding: new Float32Array([2]) } })
  equal((await notes.findOne({})).embedding, new Float32Array([2]))
  await notes.deleteOne({ _id: 'a' })
  await t.flush(db)
  equal(
    backend.calls.map(({ body }) => fieldsOf(body.document)),
    [kept, kept, kept],
  )
})

testBoth('exclude_fields follows dotted paths', async (t, durable) => {
  const { backend, db, notes } = await t.reporting({ durable, exclude_fields: ['user.pin'] })
  await notes.insert({ pin: 1, user: { name: 'a', pin: 2 } })
  await t.flush(db)
  equal(fieldsOf(backend.calls[0].body.document), { pin: 1, user: { name: 'a' } })
})

// These cases write nothing and use a mock, so the hosts that they name are never contacted.
test('plain http to another machine is warned of, without its secrets', async (t) => {
  const headers = { Authorization: 'Bearer private' }
  for (const key of ['endpoint', 'insert_endpoint', 'update_endpoint', 'delete_endpoint']) {
    for (const host of ['api.invalid', 'localhost.invalid', '127.0.0.1.invalid']) {
      await t.reporting({ [key]: `http://${host}/hook?key=private`, headers })
      const warnings = t.warnings.splice(0)
      equal(warnings.length, 1, `the number of warnings for ${key} at ${host}`)
      includes(warnings[0], 'https')
      lacks(warnings[0], 'private')
    }
  }
})

test('https, loopback and a block that is off draw no warning', async (t) => {
  const quiet = ['https://api.invalid', 'http://localhost:3000', 'http://127.0.0.1', 'http://[::1]']
  for (const endpoint of quiet) await t.reporting({ endpoint })
  await t.reporting({ enabled: false, endpoint: 'http://api.invalid' })
  equal(t.warnings, [])
})

test('a wrong option is refused by name', async (t) => {
  const wrong: [string, unknown][] = [
    ['excludeFields', ['a']],
    ['enabled', 'yes'],
    ['endpoint', undefined],
    ['endpoint', ''],
    ['endpoint', 'api.invalid/hook'],
    ['endpoint', 'ftp://api.invalid'],
    ['endpoint', 'https://'],
    ['delete_endpoint', 'not a url'],
    ['headers', 'Bearer token'],
    ['collections', 'notes'],
    ['exclude_fields', [1]],
    ['max_queue', 0],
    ['max_queue', NaN],
    ['retries', -1],
    ['retries', 1.5],
    ['durable', 'no'],
    ['fetch', 'fetch'],
  ]
  for (const [key, value] of wrong) {
    await rejects(t.reporting({ [key]: value }), 'INVALID_CONFIG', key)
  }
})

test('a header that HTTP cannot carry is refused by name, without its value', async (t) => {
  const wrong = { 'X-Split': 'private\r\nX-Other: 1', 'Bad Name': 'private', 'X-List': ['private'] }
  for (const [name, value] of Object.entries(wrong)) {
    const error = await rejects(t.reporting({ headers: { [name]: value } }), 'INVALID_CONFIG', name)
    lacks(error.message, 'private')
  }
})
