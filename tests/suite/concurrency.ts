import { equal, ok, rejects } from './harness/assert'
import { topic } from './harness/case'
import { idsOf, times } from './harness/documents'

const { cases, test } = topic('concurrency')
export default cases

test('a read sees every write issued before it, awaited or not', async (t) => {
  const notes = await t.collection()
  const readAfter = async (write: Promise<unknown>, _id: string) => {
    const reads = [notes.findOne({ _id }), notes.find({ n: { $gt: 0 } }), notes.count()]
    const [one, all, count] = await Promise.all([...reads, write])
    return [one?.n, all.map((note: any) => note.n), count]
  }
  for (const _id of times(20, String)) {
    equal(await readAfter(notes.insert({ _id, n: 1 }), _id), [1, [1], 1])
    equal(await readAfter(notes.updateOne({ _id }, { $inc: { n: 1 } }), _id), [2, [2], 1])
    equal(await readAfter(notes.deleteOne({ _id }), _id), [undefined, [], 0])
  }
})

test('writes apply in the order in which they were issued', async (t) => {
  const notes = await t.collection()
  const results = await Promise.all([
    notes.updateOne({ _id: 'a' }, { $set: { n: 0 } }),
    notes.insert({ _id: 'a', n: 1 }),
    notes.updateOne({ _id: 'a', n: 1 }, { $set: { n: 2 } }),
    notes.deleteOne({ n: 2 }),
    notes.insert({ _id: 'a', n: 3 }),
  ])
  equal(results, [false, 'a', true, true, 'a'])
  equal((await notes.findOne({ _id: 'a' })).n, 3)
})

test('thousands of writes at once each get their own answer', async (t) => {
  const notes = await t.collection()
  const ids = times(3000, (n) => `note-${n}`)
  equal(await Promise.all(ids.map((_id) => notes.insert({ _id }))), ids)
  equal(idsOf(await notes.find()), ids)
  equal(idsOf(await Promise.all(ids.map((_id) => notes.findOne({ _id })))), ids)
})

test('increments issued at once are all counted', async (t) => {
  const notes = await t.collection([{ _id: 'a', n: 0 }])
  await Promise.all(times(500, () => notes.updateOne({ _id: 'a' }, { $inc: { n: 1 } })))
  const { n, _v } = await notes.findOne({ _id: 'a' })
  equal({ n, _v }, { n: 500, _v: 501 })
})

test('a write that fails does not harm those issued with it', async (t) => {
  const notes = await t.collection([{ _id: 'taken' }])
  await Promise.all(
    times(100, (n) =>
      n % 2 === 0
        ? notes.insert({ _id: `good-${n}` })
        : rejects(notes.insertMany([{ _id: `bad-${n}` }, { _id: 'taken' }]), 'DUPLICATE_KEY'),
    ),
  )
  equal(idsOf(await notes.find()), ['taken', ...times(50, (n) => `good-${2 * n}`)])
})

test('a read never sees half of a call', async (t) => {
  const notes = await t.collection(times(200, () => ({ n: 0 })))
  const reads: Promise<any[]>[] = []
  for (let round = 0; round < 20; round++) {
    reads.push(notes.find())
    await notes.updateMany({}, { $inc: { n: 1 } })
  }
  for (const found of await Promise.all(reads)) {
    ok(found.length === 200 && found.every(({ n }) => n === found[0].n), 'one value in all')
  }
})

test("two handles on one file see each other's writes, awaited or not", async (t) => {
  const name = t.path()
  const first = (await t.open({}, name)).collection('notes')
  const second = (await t.open({}, name)).collection('notes')
  const [, seen] = await Promise.all([first.insert({ _id: 'a' }), second.findOne({ _id: 'a' })])
  equal(seen._id, 'a')
  await rejects(second.insert({ _id: 'a' }), 'DUPLICATE_KEY')
  await second.deleteOne({ _id: 'a' })
  equal(await first.count(), 0)
})

test('handles that open and write at the same time lose nothing', async (t) => {
  const name = t.path()
  const handles = await Promise.all(times(4, () => t.open({}, name)))
  const notes = (n: number) => handles[n % 4].collection('notes')
  await notes(0).insert({ _id: 'a', n: 0 })
  await Promise.all(times(400, (n) => notes(n).updateOne({ _id: 'a' }, { $inc: { n: 1 } })))
  equal((await notes(3).findOne({ _id: 'a' })).n, 400)
})

test('different files do not mix', async (t) => {
  const collections = await Promise.all(times(3, () => t.collection()))
  await Promise.all(times(90, (n) => collections[n % 3].insert({ _id: String(n) })))
  for (const [index, notes] of collections.entries()) {
    equal(
      idsOf(await notes.find()),
      times(30, (n) => String(3 * n + index)),
    )
  }
})

test('a read sees no write issued after it', async (t) => {
  const notes = await t.collection()
  for (let round = 0; round < 50; round++) {
    const counts = [notes.count()]
    const inserted = notes.insert({})
    counts.push(notes.count())
    await Promise.all([inserted, notes.deleteMany({})])
    equal(await Promise.all(counts), [0, 1])
  }
})
