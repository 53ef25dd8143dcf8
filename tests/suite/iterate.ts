import { equal, rejects } from './harness/assert'
import { topic } from './harness/case'
import { idsOf, times } from './harness/documents'

const { cases, test } = topic('iterate')
export default cases

// About five pages.
const NOTES = times(900, (n) => ({ _id: `n${n}`, n: (n * 7) % 100, text: 'x'.repeat(1000) }))

async function collect(documents: any, each?: (document: any) => unknown) {
  const all: any[] = []
  for await (const document of documents) {
    all.push(document)
    await each?.(document)
  }
  return all
}

for (const indexed of [false, true]) {
  test(`it gives what find gives, over several pages (indexed: ${indexed})`, async (t) => {
    const notes = await t.collection(NOTES)
    if (indexed) await notes.createIndex('n')
    for (const filter of [{}, { n: { $gte: 20 } }, { n: -1 }]) {
      for (const options of [
        undefined,
        { sort: { n: -1 } },
        { skip: 250, limit: 400 },
        { sort: { n: 1 }, skip: 250, limit: 400 },
        { projection: { n: 1 } },
      ]) {
        equal(await collect(notes.iterate(filter, options)), await notes.find(filter, options))
      }
    }
  })
}

test('a loop can break early, and the iterator then stays ended', async (t) => {
  const notes = await t.collection(NOTES)
  const iterator = notes.iterate()
  for await (const note of iterator) if (note._id === 'n300') break
  equal(await iterator.next(), { done: true, value: undefined })
  equal((await collect(notes.iterate())).length, 900)
})

test('calls of next that are not awaited each get their own document', async (t) => {
  const iterator = (await t.collection(NOTES)).iterate()
  const steps = await Promise.all(times(901, () => iterator.next()))
  equal(
    steps.map((step) => step.value?._id),
    [...idsOf(NOTES), undefined],
  )
})

for (const options of [undefined, { sort: { n: 1 } }]) {
  test(`a loop that writes meets each document once (sorted: ${!!options})`, async (t) => {
    const notes = (await t.open({ durability: { flush_every_write: false } })).collection('notes')
    await notes.insertMany(NOTES)
    await notes.createIndex('n')
    const expected = idsOf(await notes.find({}, options))
    const seen = await collect(notes.iterate({}, options), ({ _id }) =>
      Promise.all([notes.updateOne({ _id }, { $inc: { n: 500 } }), notes.insert({ n: 999 })]),
    )
    equal(idsOf(seen), expected)
  })
}

test('a document that is deleted before its page is read is left out', async (t) => {
  const notes = await t.collection(NOTES)
  const seen = await collect(
    notes.iterate(),
    ({ _id }) => _id === 'n0' && notes.deleteOne({ _id: 'n899' }),
  )
  equal(idsOf(seen), idsOf(NOTES).slice(0, -1))
})

test("in a transaction it sees the transaction's writes", async (t) => {
  const db = await t.open()
  await db.transaction(async (tx) => {
    const notes = tx.collection('notes')
    await notes.insertMany(NOTES)
    equal(
      idsOf(await collect(notes.iterate(), ({ _id }) => notes.deleteOne({ _id }))),
      idsOf(NOTES),
    )
  })
  equal(await db.collection('notes').count(), 0)
})

test('a bad filter or a close fails the loop instead of ending it', async (t) => {
  const db = await t.open()
  const notes = db.collection('notes')
  await notes.insertMany(NOTES)
  await rejects(collect(notes.iterate({ n: undefined })), 'INVALID_FILTER')
  await rejects(collect(notes.iterate({ n: { $near: 1 } })), 'INVALID_FILTER')
  await rejects(
    collect(notes.iterate(), () => db.close()),
    'DATABASE_CLOSED',
  )
})

for (const options of [{}, { sort: { n: 1 } }]) {
  test(`documents put in the place of deleted ones are not given (${Object.keys(options)})`, async (t) => {
    const notes = await t.collection(NOTES)
    const seen = await collect(notes.iterate({}, options), async ({ _id }) => {
      if (_id !== 'n0') return
      await notes.deleteMany({})
      await notes.insertMany(NOTES.map((note) => ({ ...note, isNew: true })))
    })
    equal(seen.filter(({ isNew }) => isNew).length, 0)
  })
}
