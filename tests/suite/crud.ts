import { equal, ok, rejects } from './harness/assert'
import { topic } from './harness/case'
import { fieldsOf, idsOf, times } from './harness/documents'

const { cases, test } = topic('crud')
export default cases

const PETS = [
  { _id: 'rex', kind: 'dog' },
  { _id: 'tom', kind: 'cat' },
  { _id: 'ace', kind: 'dog' },
  { _id: 'bo', kind: 'dog' },
]

test('an inserted document is found by its id', async (t) => {
  const notes = await t.collection()
  const id = await notes.insert({ title: 'Draft', tags: ['a', 'b'], meta: { words: 2 } })
  const found = await notes.findOne({ _id: id })
  equal(found._id, id)
  equal(fieldsOf(found), { title: 'Draft', tags: ['a', 'b'], meta: { words: 2 } })
})

test('a collection that was never written is empty', async (t) => {
  const notes = await t.collection()
  equal(await notes.find(), [])
  equal(await notes.findOne({}), null)
  equal(await notes.findOne({ _id: 'a' }), null)
  equal(await notes.count(), 0)
  equal(await notes.updateOne({}, { $set: { a: 1 } }), false)
  equal(await notes.updateMany({}, { $set: { a: 1 } }), 0)
  equal(await notes.deleteOne({}), false)
  equal(await notes.deleteMany({}), 0)
})

test('an empty document can be stored', async (t) => {
  const notes = await t.collection([{}])
  equal((await notes.find()).map(fieldsOf), [{}])
})

test('insertMany gives the ids in the order of the documents', async (t) => {
  const notes = await t.collection()
  const ids = await notes.insertMany([{ n: 0 }, { _id: 'mine', n: 1 }, { n: 2 }])
  equal(ids.length, 3)
  equal(ids[1], 'mine')
  for (const [n, id] of ids.entries()) equal((await notes.findOne({ _id: id })).n, n)
})

test('insertMany of nothing gives no ids', async (t) => {
  const notes = await t.collection()
  equal(await notes.insertMany([]), [])
  equal(await notes.count(), 0)
})

test('results come in insertion order, which an update does not disturb', async (t) => {
  const pets = await t.collection(PETS)
  await pets.updateOne({ _id: 'rex' }, { $set: { story: 'long '.repeat(2000) } })
  equal(idsOf(await pets.find()), ['rex', 'tom', 'ace', 'bo'])
  equal(idsOf(await pets.find({ kind: 'dog' })), ['rex', 'ace', 'bo'])
  equal(idsOf(await pets.find({ _id: { $in: ['ace', 'bo', 'rex'] } })), ['rex', 'ace', 'bo'])
})

test('a document that is deleted and inserted again comes last', async (t) => {
  const pets = await t.collection(PETS)
  await pets.deleteOne({ _id: 'rex' })
  await pets.insert({ _id: 'rex' })
  equal(idsOf(await pets.find()), ['tom', 'ace', 'bo', 'rex'])
})

test('findOne gives the first match, or null', async (t) => {
  const pets = await t.collection(PETS)
  equal((await pets.findOne({ kind: 'dog' }))._id, 'rex')
  equal(await pets.findOne({ kind: 'fish' }), null)
})

test('count counts the matches, or everything', async (t) => {
  const pets = await t.collection(PETS)
  equal(await pets.count(), 4)
  equal(await pets.count({}), 4)
  equal(await pets.count({ kind: 'dog' }), 3)
  equal(await pets.count({ kind: 'fish' }), 0)
})

test('updateOne changes only the first match', async (t) => {
  const pets = await t.collection(PETS)
  equal(await pets.updateOne({ kind: 'dog' }, { $set: { fed: true } }), true)
  equal(await pets.updateOne({ kind: 'fish' }, { $set: { fed: true } }), false)
  equal(idsOf(await pets.find({ fed: true })), ['rex'])
  equal(await pets.count(), 4)
})

test('updateMany changes every match and counts them', async (t) => {
  const pets = await t.collection(PETS)
  equal(await pets.updateMany({ kind: 'dog' }, { $set: { fed: true } }), 3)
  equal(idsOf(await pets.find({ fed: true })), ['rex', 'ace', 'bo'])
})

test('updateMany visits once a document that still matches afterwards', async (t) => {
  const notes = await t.collection(times(600, (n) => ({ n })))
  equal(await notes.updateMany({ n: { $gte: 0 } }, { $inc: { n: 1000 } }), 600)
  equal(
    (await notes.find()).map(fieldsOf),
    times(600, (n) => ({ n: n + 1000 })),
  )
})

test('deleteOne removes only the first match', async (t) => {
  const pets = await t.collection(PETS)
  equal(await pets.deleteOne({ kind: 'dog' }), true)
  equal(await pets.deleteOne({ _id: 'rex' }), false)
  equal(idsOf(await pets.find()), ['tom', 'ace', 'bo'])
})

test('deleteMany removes every match and counts them', async (t) => {
  const pets = await t.collection(PETS)
  equal(await pets.deleteMany({ kind: 'dog' }), 3)
  equal(idsOf(await pets.find()), ['tom'])
})

test('an empty filter updates or deletes everything', async (t) => {
  const pets = await t.collection(PETS)
  equal(await pets.updateMany({}, { $set: { fed: true } }), 4)
  equal(await pets.deleteMany({}), 4)
  equal(await pets.count(), 0)
})

test('the rest of a filter still applies beside _id', async (t) => {
  const pets = await t.collection(PETS)
  const filter = { _id: 'tom', kind: 'dog' }
  equal(await pets.findOne(filter), null)
  equal(await pets.count(filter), 0)
  equal(await pets.updateOne(filter, { $set: { fed: true } }), false)
  equal(await pets.deleteOne(filter), false)
})

test('collections keep their documents apart, whatever their names look like', async (t) => {
  const db = await t.open()
  const names = ['notes', 'Notes', 'a b', 'a.b', "o'clock", 'say "x"; --', 'заметки', '_cache']
  for (const name of names) await db.collection(name).insert({ _id: 'same', name })
  await db.collection('notes').deleteMany({})
  equal(await db.collection('notes').count(), 0)
  for (const name of names.slice(1)) {
    equal((await db.collection(name).find()).map(fieldsOf), [{ name }])
  }
})

test("a write leaves the caller's object alone and copies it at the call", async (t) => {
  const notes = await t.collection()
  const note = { tags: ['a'] }
  const written = notes.insert(note)
  note.tags.push('late')
  await written
  equal(note, { tags: ['a', 'late'] })
  equal((await notes.findOne({})).tags, ['a'])
})

test('changing a result does not change the database', async (t) => {
  const notes = await t.collection([{ _id: 'a', tags: ['a'] }])
  const found = await notes.findOne({ _id: 'a' })
  found.tags.push('mine')
  equal((await notes.findOne({ _id: 'a' })).tags, ['a'])
})

test('insertMany stores nothing when one document is refused', async (t) => {
  const notes = await t.collection([{ _id: 'taken' }])
  await rejects(notes.insertMany([{ _id: 'a' }, { n: NaN }]), 'INVALID_DOCUMENT')
  await rejects(notes.insertMany([{ _id: 'a' }, { _id: 'taken' }, { _id: 'b' }]), 'DUPLICATE_KEY')
  await rejects(notes.insertMany([{ _id: 'a' }, { _id: 'a' }]), 'DUPLICATE_KEY')
  equal(idsOf(await notes.find()), ['taken'])
  equal(await notes.count(), 1)
})

test('a first write that fails leaves the collection usable', async (t) => {
  const db = await t.open()
  await rejects(db.collection('first').insertMany([{ _id: 'a' }, { _id: 'a' }]), 'DUPLICATE_KEY')
  await db.collection('second').insert({ _id: 'b' })
  await db.collection('first').insert({ _id: 'a' })
  equal(idsOf(await db.collection('first').find()), ['a'])
  equal(idsOf(await db.collection('second').find()), ['b'])
})

test('updateMany changes nothing when one document cannot take the update', async (t) => {
  const notes = await t.collection([{ n: 1 }, { n: 'two' }, { n: 3 }])
  const before = await notes.find()
  await rejects(notes.updateMany({}, { $inc: { n: 1 } }), 'INVALID_UPDATE')
  equal(await notes.find(), before)
})

test('thousands of documents go in and out in single calls', async (t) => {
  const notes = await t.collection()
  const ids = await notes.insertMany(times(5000, (n) => ({ n, even: n % 2 === 0 })))
  equal(idsOf(await notes.find()), ids)
  equal(await notes.deleteMany({ even: true }), 2500)
  const left = await notes.find()
  equal(left.length, 2500)
  ok(
    left.every((note: any) => note.n % 2 === 1),
    'only odd documents to be left',
  )
})

test('a large insert with a bad document far into it stores nothing, and names it', async (t) => {
  const notes = await t.collection([{ _id: 'kept' }])
  const many = (last: object) => [...Array.from({ length: 1200 }, (_, n) => ({ n })), last]
  const before = notes.insert({ _id: 'before' })
  await rejects(notes.insertMany(many({ n: NaN })), 'INVALID_DOCUMENT', '1200')
  await rejects(notes.insertMany(many({ _id: 'kept' })), 'DUPLICATE_KEY', '1200')
  await before
  equal(await notes.count(), 2)
  equal((await notes.insertMany(many({}))).length, 1201)
  equal(await notes.count(), 1203)
})
