import { equal, lacks, ok, rejects, throws } from './harness/assert'
import { topic } from './harness/case'

const { cases, test } = topic('errors')
export default cases

test('errors from the client and from the engine are TalaDBErrors', async (t) => {
  const { TalaDBError } = t.taladb
  const notes = await t.collection([{ _id: 'a' }])
  for (const error of [
    await rejects(notes.insert({ n: NaN }), 'INVALID_DOCUMENT'),
    await rejects(notes.insert({ _id: 'a' }), 'DUPLICATE_KEY'),
  ]) {
    ok(error instanceof TalaDBError && error instanceof Error, 'a TalaDBError that is an Error')
  }
  equal(new Error('other') instanceof TalaDBError, false)
})

test("an error does not repeat a document's contents", async (t) => {
  const notes = await t.collection([{ _id: 'a', pin: 'private' }])
  for (const error of [
    await rejects(notes.insert({ _id: 'a', pin: 'private' }), 'DUPLICATE_KEY'),
    await rejects(notes.insert({ pin: 'private', n: NaN }), 'INVALID_DOCUMENT'),
    await rejects(notes.insert({ _id: ['private'] }), 'INVALID_DOCUMENT'),
    await rejects(notes.insert('private'), 'INVALID_DOCUMENT'),
    await rejects(notes.updateOne({}, { $inc: { pin: 1 } }), 'INVALID_UPDATE'),
    await rejects(notes.find({ pin: { $in: 'private' } }), 'INVALID_FILTER'),
  ]) {
    lacks(error.message, 'private')
  }
})

test('a bad collection name throws at once', async (t) => {
  const db = await t.open()
  for (const name of ['', undefined, null, 5, {}]) {
    throws(() => db.collection(name), 'INVALID_ARGUMENT')
  }
})

test('an unknown option of a call is refused by name, and nothing is written', async (t) => {
  const db = await t.open()
  const notes = db.collection('notes')
  await notes.insert({})
  const before = await notes.find()
  const options = { colour: 'red' }
  const update = { $set: { n: 1 } }
  throws(() => db.collection('notes', options), 'INVALID_ARGUMENT', 'colour')
  for (const call of [
    () => notes.insert({}, options),
    () => notes.insertMany([{}], options),
    () => notes.find({}, options),
    () => notes.updateOne({}, update, options),
    () => notes.updateMany({}, update, options),
    () => notes.deleteOne({}, options),
    () => notes.deleteMany({}, options),
  ]) {
    await rejects(call(), 'INVALID_ARGUMENT', 'colour')
  }
  equal(await notes.find(), before)
})

test('insertMany needs an array', async (t) => {
  const notes = await t.collection()
  for (const value of [undefined, {}, 'text']) {
    await rejects(notes.insertMany(value), 'INVALID_ARGUMENT', 'array')
  }
})

test('openDB needs a name', async (t) => {
  for (const name of ['', undefined, 5]) await rejects(t.taladb.openDB(name), 'INVALID_ARGUMENT')
})

test('an unknown option of openDB is refused by name', async (t) => {
  await rejects(t.open({ webhooks: {} }), 'INVALID_CONFIG', 'webhooks')
  await rejects(t.open({ durability: { flush: true } }), 'INVALID_CONFIG', 'flush')
  await rejects(t.open({ config: { webhok: {} } }), 'INVALID_CONFIG', 'webhok')
})

test('a name can be opened after its options were refused', async (t) => {
  const name = t.path()
  const options = { durability: { flush_every_write: 'yes' } }
  await rejects(t.open(options, name), 'INVALID_CONFIG', 'flush_every_write')
  equal(await (await t.open({}, name)).collection('notes').count(), 0)
})
