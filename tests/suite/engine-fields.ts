import { between, equal, matches, rejects } from './harness/assert'
import { topic } from './harness/case'
import { fieldsOf, idsOf, times, ULID } from './harness/documents'

const { cases, test } = topic('engine fields')
export default cases

function timeOf(ulid: string): number {
  const digits = [...ulid.slice(0, 10)].map((c) => '0123456789ABCDEFGHJKMNPQRSTVWXYZ'.indexOf(c))
  return digits.reduce((time, digit) => time * 32 + digit)
}

test('a stored document gains _id, _v and _changed_at, and nothing else', async (t) => {
  const notes = await t.collection([{ title: 'a' }])
  equal(Object.keys(await notes.findOne({})).sort(), ['_changed_at', '_id', '_v', 'title'])
})

test('a generated id is a ULID that holds the time of the insert', async (t) => {
  const notes = await t.collection()
  const before = Date.now()
  const id = await notes.insert({})
  matches(id, ULID)
  between(timeOf(id), before, Date.now(), "the id's time")
})

test('generated ids only rise, also within a millisecond', async (t) => {
  const notes = await t.collection()
  const ids = [
    ...(await notes.insertMany(times(1000, () => ({})))),
    ...(await Promise.all(times(200, () => notes.insert({})))),
  ]
  equal(new Set(ids).size, 1200)
  equal(ids, [...ids].sort())
})

test('an undefined _id is generated', async (t) => {
  const notes = await t.collection()
  matches(await notes.insert({ _id: undefined }), ULID)
})

test('any non-empty string is an id of its own', async (t) => {
  const ids = ['a', 'A', 'a ', ' ', '1', '01', '1.0', 'a\0b', 'a\0c', "'", '"', '\\', '%', '🙂']
  ids.push('__proto__', '$gt', 'a/b?c#d', 'x'.repeat(10_000))
  const notes = await t.collection()
  for (const [n, _id] of ids.entries()) equal(await notes.insert({ _id, n }), _id)
  equal(idsOf(await notes.find()), ids)
  for (const [n, _id] of ids.entries()) {
    equal((await notes.findOne({ _id })).n, n)
    equal(await notes.deleteMany({ _id }), 1)
  }
})

test('an _id that is not a non-empty string is refused', async (t) => {
  const notes = await t.collection()
  for (const _id of ['', 1, null, true, {}, ['a'], new Date(0)]) {
    await rejects(notes.insert({ _id }), 'INVALID_DOCUMENT', '_id')
  }
  equal(await notes.count(), 0)
})

test('a number does not find the id that spells it', async (t) => {
  const notes = await t.collection([{ _id: '1' }])
  equal(await notes.findOne({ _id: 1 }), null)
})

test('a repeated _id is refused and the first document stays', async (t) => {
  const notes = await t.collection([{ _id: 'a', title: 'first' }])
  const before = await notes.find()
  await rejects(notes.insert({ _id: 'a', title: 'second' }), 'DUPLICATE_KEY')
  equal(await notes.find(), before)
})

test('_v is 1 on insert and rises by one with each update', async (t) => {
  const notes = await t.collection([{ _id: 'a' }, { _id: 'b' }])
  const revisions = async () => (await notes.find()).map((note: any) => note._v)
  equal(await revisions(), [1, 1])
  await notes.updateOne({ _id: 'a' }, { $set: { x: 1, y: 1 }, $inc: { z: 1 } })
  equal(await revisions(), [2, 1])
  await notes.updateMany({}, { $unset: { x: true } })
  equal(await revisions(), [3, 2])
})

test('an update that changes no value still counts', async (t) => {
  const notes = await t.collection([{ _id: 'a', n: 1 }])
  equal(await notes.updateOne({ _id: 'a' }, { $set: { n: 1 } }), true)
  equal(await notes.updateMany({}, { $set: { n: 1 } }), 1)
  equal((await notes.findOne({}))._v, 3)
})

test('_v starts again when an id is used again', async (t) => {
  const notes = await t.collection([{ _id: 'a' }])
  await notes.updateOne({ _id: 'a' }, { $set: { n: 1 } })
  await notes.deleteOne({ _id: 'a' })
  await notes.insert({ _id: 'a' })
  equal((await notes.findOne({}))._v, 1)
})

test('of two writers that filter on the same _v, one wins', async (t) => {
  const notes = await t.collection([{ _id: 'a' }])
  const claim = (owner: string) => notes.updateOne({ _id: 'a', _v: 1 }, { $set: { owner } })
  equal(await Promise.all([claim('first'), claim('second')]), [true, false])
  equal((await notes.findOne({})).owner, 'first')
})

test('_changed_at is the time of the last write, in milliseconds', async (t) => {
  const notes = await t.collection()
  const start = Date.now()
  await notes.insertMany([{ _id: 'a' }, { _id: 'b' }])
  const [a, b] = await notes.find()
  between(a._changed_at, start, Date.now(), '_changed_at after the insert')

  await t.until(() => Date.now() > b._changed_at, 'the clock to move')
  await notes.updateOne({ _id: 'a' }, { $set: { n: 1 } })
  const changed = await notes.findOne({ _id: 'a' })
  between(changed._changed_at, b._changed_at + 1, Date.now(), '_changed_at after the update')
  equal(await notes.findOne({ _id: 'b' }), b)
  equal(idsOf(await notes.find({ _changed_at: { $gt: b._changed_at } })), ['a'])
})

test('an incoming _v and _changed_at are overwritten', async (t) => {
  const notes = await t.collection()
  const start = Date.now()
  await notes.insertMany([
    { _v: 41, _changed_at: 5 },
    { _v: 'x', _changed_at: null },
  ])
  equal(await notes.count({ _v: 1 }), 2)
  for (const note of await notes.find()) between(note._changed_at, start, Date.now(), '_changed_at')
})

test('an update cannot change _id, or remove or increment an engine field', async (t) => {
  const notes = await t.collection([{ _id: 'a' }])
  const before = await notes.find()
  for (const field of ['_id', '_v', '_changed_at']) {
    for (const operator of ['$unset', '$inc']) {
      await rejects(notes.updateOne({}, { [operator]: { [field]: 7 } }), 'INVALID_UPDATE', field)
    }
  }
  await rejects(notes.updateOne({}, { $set: { _id: 'b' } }), 'INVALID_UPDATE', '_id')
  equal(await notes.find(), before)
})

test('a document that was read can be given to $set, engine fields and all', async (t) => {
  const notes = await t.collection([{ _id: 'a', title: 'first' }])
  const read = await notes.findOne({})
  const edited = { ...read, title: 'second', _v: 41, _changed_at: 5 }
  equal(await notes.updateOne({ _id: 'a' }, { $set: edited }), true)
  const { _changed_at, ...rest } = await notes.findOne({})
  equal(rest, { _id: 'a', _v: 2, title: 'second' })
  between(_changed_at, read._changed_at, Date.now(), '_changed_at')
})

test("the engine's names are ordinary data below the top level", async (t) => {
  const fields = { _own: 1, copy: { _id: 7, _v: 'x', _changed_at: null } }
  const notes = await t.collection([fields])
  equal(fieldsOf(await notes.findOne({})), fields)
})
