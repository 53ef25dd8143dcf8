import { equal, ok, rejects } from './harness/assert'
import { topic } from './harness/case'
import { idsOf, times } from './harness/documents'

const { cases, test } = topic('lifecycle')
export default cases

for (const flush_every_write of [true, false]) {
  test(`documents outlast a close (flush_every_write: ${flush_every_write})`, async (t) => {
    const name = t.path()
    const db = await t.open({ durability: { flush_every_write } }, name)
    const notes = db.collection('notes')
    await notes.insertMany([
      { _id: 'z', at: new Date(1), bytes: new Uint8Array([1]), vector: new Float32Array([0.1]) },
      { _id: 'm' },
      { _id: 'a' },
    ])
    await notes.updateOne({ _id: 'z' }, { $set: { n: -0 } })
    await notes.deleteOne({ _id: 'm' })
    const before = await notes.find()
    await db.close()

    const reopened = (await t.open({}, name)).collection('notes')
    equal(await reopened.find(), before)
    await reopened.insert({ _id: 'b' })
    equal(idsOf(await reopened.find()), ['z', 'a', 'b'])
  })
}

test('closing twice is harmless', async (t) => {
  const db = await t.open()
  equal(await Promise.all([db.close(), db.close()]), [undefined, undefined])
  equal(await db.close(), undefined)
})

test('close lets the calls issued before it finish', async (t) => {
  const name = t.path()
  const db = await t.open({}, name)
  const notes = db.collection('notes')
  const writes = times(500, (n) => notes.insert({ n }))
  const read = notes.count()
  await db.close()
  equal(await read, 500)
  const reopened = await t.open({}, name)
  equal(idsOf(await reopened.collection('notes').find()), await Promise.all(writes))
})

test('every call is refused after close', async (t) => {
  const db = await t.open()
  const notes = db.collection('notes')
  await notes.insert({ _id: 'a' })
  await db.close()
  for (const call of ['insert', 'find', 'findOne', 'count', 'deleteOne', 'deleteMany']) {
    await rejects(notes[call]({ _id: 'a' }), 'DATABASE_CLOSED')
  }
  await rejects(notes.insertMany([{}]), 'DATABASE_CLOSED')
  await rejects(notes.updateOne({}, { $set: { n: 1 } }), 'DATABASE_CLOSED')
  await rejects(notes.updateMany({}, { $set: { n: 1 } }), 'DATABASE_CLOSED')
})

test('a write is refused as soon as close has been called', async (t) => {
  const db = await t.open()
  const notes = db.collection('notes')
  await Promise.all([db.close(), rejects(notes.insert({}), 'DATABASE_CLOSED')])
})

test('closing one handle, even twice, leaves another open', async (t) => {
  const name = t.path()
  const [first, second] = [await t.open({}, name), await t.open({}, name)]
  const closed = first.collection('notes')
  await first.close()
  await first.close()
  await rejects(closed.insert({}), 'DATABASE_CLOSED')
  await second.collection('notes').insert({ _id: 'a' })
  equal(idsOf(await second.collection('notes').find()), ['a'])
})

test('a closed handle stays closed when its file is opened again', async (t) => {
  const name = t.path()
  const old = await t.open({}, name)
  const notes = old.collection('notes')
  await old.close()
  const fresh = await t.open({}, name)
  await rejects(notes.insert({}), 'DATABASE_CLOSED')
  await old.close()
  equal(await fresh.collection('notes').count(), 0)
})

test('a file can be opened while it is still closing', async (t) => {
  const name = t.path()
  const unfinished: Promise<unknown>[] = []
  for (let round = 0; round < 15; round++) {
    const db = await t.open({}, name)
    equal(await db.collection('notes').count(), round)
    unfinished.push(db.collection('notes').insert({ round }), db.close())
  }
  await Promise.all(unfinished)
})

test("':memory:' reads and writes like a file", async (t) => {
  const notes = (await t.open({}, ':memory:')).collection('notes')
  const [id, seen] = await Promise.all([notes.insert({ n: 1 }), notes.find()])
  equal(idsOf(seen), [id])
  ok(await notes.updateOne({ _id: id }, { $inc: { n: 1 } }), 'the update to match')
  equal((await notes.findOne({ _id: id })).n, 2)
})

test("each ':memory:' database is separate, and ends at its close", async (t) => {
  const count = async () => {
    const db = await t.open({}, ':memory:')
    const found = await db.collection('notes').count()
    await db.close()
    return found
  }
  const db = await t.open({}, ':memory:')
  await db.collection('notes').insert({})
  equal(await count(), 0)
  await db.close()
  equal(await count(), 0)
})

test('work that close waits for may still read', async (t) => {
  const db = await t.open()
  const validate = async (value: object) => {
    await Promise.resolve()
    await db.collection('rules').count()
    return { value }
  }
  const schema = { '~standard': { version: 1, vendor: 'test', validate } }
  const work = [
    db.collection('notes', { schema }).insert({ _id: 'a' }),
    db.transaction(() => db.collection('rules').count()),
  ]
  await db.close()
  equal(await Promise.all(work), ['a', 0])
})
