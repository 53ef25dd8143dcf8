import { equal, rejects, rejectsWith } from './harness/assert'
import { topic } from './harness/case'
import { times } from './harness/documents'

const { cases, test } = topic('search')
export default cases

const scores = (hits) => hits.map(({ document, score }) => [document._id, score])
const ids = (hits) => hits.map(({ document }) => document._id)

async function withIndexes(notes, metric?: string) {
  await notes.createFtsIndex('text')
  await notes.createVectorIndex('v', { dimensions: 2, metric })
  return notes
}

/** The ids that a text search and a vector search find. */
const found = async (notes, text: string) => [
  ids(await notes.searchText('text', text, 10)),
  ids(await notes.findNearest('v', [1, 0], 10)),
]

for (const [metric, expected] of Object.entries({
  cosine: { a: 1, b: 0.6, zero: 0, c: -1 },
  dot: { b: 9, a: 6, zero: 0, c: -12 },
  euclidean: { a: 1 / 2, zero: 1 / 4, b: 1 / 5, c: 1 / 8 },
})) {
  test(`${metric} scores arrays and Float32Arrays alike, and skips documents with neither`, async (t) => {
    const notes = await t.collection([
      { _id: 'c', v: [-4, 0] },
      { _id: 'b', v: new Float32Array([3, 4]) },
      { _id: 'a', v: [2, 0] },
      { _id: 'zero', v: [0, 0] },
      { v: null },
      {},
    ])
    await withIndexes(notes, metric)
    for (const query of [[3, 0], new Float32Array([3, 0])]) {
      equal(scores(await notes.findNearest('v', query, 10)), Object.entries(expected))
    }
  })
}

test('long vectors give the answer of a plain search in doubles', async (t) => {
  const vector = (n: number) => times(389, (at) => Math.sin((n + 1) * (at + 1) * (at + 7)))
  const documents = times(100, (n) => ({ _id: `${n}`, nested: { v: vector(n) } }))
  const notes = await t.collection(documents)
  await notes.createVectorIndex('nested.v', { dimensions: 389, metric: 'dot' })
  for (const query of times(5, (n) => vector(100 + n))) {
    const expected = documents
      .map(
        ({ _id, nested }) =>
          [_id, nested.v.reduce((sum, x, at) => sum + x * query[at], 0)] as const,
      )
      .sort((a, b) => b[1] - a[1])
    equal(scores(await notes.findNearest('nested.v', query, 5)), expected.slice(0, 5))
  }
})

test('the filter applies before the nearest are chosen, whatever index serves it', async (t) => {
  const documents = times(300, (n) => ({ _id: `${n}`, n, v: [1, n], text: n > 297 ? 'far' : '' }))
  const notes = await withIndexes(await t.collection(documents))
  const nearest = async (filter) => ids(await notes.findNearest('v', [1, 0], 2, filter))
  equal(await nearest({ n: { $gt: 250 } }), ['251', '252'])
  await notes.createIndex('n')
  equal(await nearest({ n: { $gt: 250 } }), ['251', '252'])
  equal(await nearest({ _id: { $in: ['299', '7'] } }), ['7', '299'])
  equal(await nearest({ text: { $contains: 'far' } }), ['298', '299'])
})

test('a write with a bad vector is refused whole', async (t) => {
  const notes = await withIndexes(await t.collection([{ _id: 'a', text: 'kept', v: [1, 0] }]))
  const bad = [[1], [1, 2, 3], [1, '2'], [1, NaN], [1, 1e39], new Float32Array([1, Infinity]), 'ab']
  for (const v of bad) {
    await rejects(notes.insertMany([{ text: 'kept', v: [1, 1] }, { v }]), 'INVALID_DOCUMENT')
  }
  await rejects(notes.updateOne({}, { $push: { v: 1 } }), 'INVALID_DOCUMENT', '3 dimensions')
  equal(await found(notes, 'kept'), [['a'], ['a']])
  equal(await notes.count(), 1)
})

test('a vector in an array is indexed by its position, and refused without one', async (t) => {
  const notes = await t.collection([
    {
      _id: 'a',
      vs: [
        [0, 1],
        [1, 0],
      ],
      parts: [],
    },
    { _id: 'b', vs: [[1, 0]], parts: [{ v: null }, {}] },
    { _id: 'c', vs: [], parts: { v: [1, 0] } },
  ])
  for (const field of ['vs.0', 'parts.v']) await notes.createVectorIndex(field, { dimensions: 2 })
  equal(ids(await notes.findNearest('vs.0', [1, 0], 5)), ['b', 'a'])
  equal(ids(await notes.findNearest('parts.v', [1, 0], 5)), ['c'])
  await rejects(notes.insert({ parts: [{ v: [1, 0] }] }), 'INVALID_DOCUMENT', 'parts.v', 'array')
  await notes.insert({ chunks: [{ v: [1, 0] }] })
  await rejects(notes.createVectorIndex('chunks.v', { dimensions: 2 }), 'INVALID_DOCUMENT', 'array')
})

test('a bad query, or an index that does not fit, is refused', async (t) => {
  const notes = await t.collection([{ v: [1, 0] }])
  await rejects(notes.createVectorIndex('v', { dimensions: 3 }), 'INVALID_DOCUMENT', '2 dimensions')
  await rejects(notes.findNearest('v', [1, 0], 1), 'INVALID_ARGUMENT', 'createVectorIndex')
  for (const options of [undefined, { dimensions: 0 }, { dimensions: 2, metric: 'l2' }]) {
    await rejects(notes.createVectorIndex('v', options), 'INVALID_ARGUMENT')
  }
  await rejects(notes.createVectorIndex('v', { dimensions: 65_537 }), 'LIMIT_EXCEEDED')
  await withIndexes(notes)
  await rejects(withIndexes(notes, 'dot'), 'INVALID_ARGUMENT', 'Drop it')
  for (const query of [[1], [0, 0], [1, NaN], new Float32Array([1, NaN]), undefined, 'ab']) {
    await rejects(notes.findNearest('v', query, 1), 'INVALID_ARGUMENT')
  }
})

test('a transaction searches its own writes, and a rollback takes them back', async (t) => {
  const db = await t.open()
  const notes = await withIndexes(db.collection('notes'))
  await notes.insert({ _id: 'a', text: 'fox', v: [1, 1] })
  const reason = new Error('undo')
  const attempt = db.transaction(async (tx) => {
    const inside = tx.collection('notes')
    await inside.insert({ _id: 'b', text: 'fox', v: [1, 0] })
    await inside.updateOne({ _id: 'a' }, { $set: { text: 'hen' } })
    equal(await found(inside, 'fox'), [['b'], ['b', 'a']])
    await inside.dropFtsIndex('text')
    throw reason
  })
  await rejectsWith(attempt, reason)
  equal(await found(notes, 'fox'), [['a'], ['a']])
  equal(await db.check(), [])
})

test('indexes follow updates and deletes, outlast a restart, and can be dropped', async (t) => {
  const name = t.path()
  const first = await t.open({}, name)
  const before = await withIndexes(first.collection('notes'))
  await before.insertMany(times(4, (n) => ({ _id: `${n}`, text: 'fox', v: [1, n] })))
  await before.deleteOne({ _id: '0' })
  await before.updateOne({ _id: '1' }, { $unset: { text: true, v: true } })
  await before.updateOne({ _id: '3' }, { $set: { text: 'hen', 'v.1': 0 } })
  await first.close()

  const db = await t.open({}, name)
  const notes = db.collection('notes')
  equal(await found(notes, 'fox'), [['2'], ['3', '2']])
  equal(await (await withIndexes(notes)).listSearchIndexes(), [
    { field: 'text', type: 'text' },
    { field: 'v', type: 'vector', dimensions: 2, metric: 'cosine' },
  ])
  equal(await db.check(), [])
  equal([await notes.dropVectorIndex('v'), await notes.dropVectorIndex('v')], [true, false])
  await notes.insert({ v: 'anything' })
  equal(await db.check(), [])
})

test('hybrid search adds reciprocal ranks among the documents that match', async (t) => {
  const notes = await t.collection([
    { _id: 'hidden', text: 'fox fox fox', v: [1, 0] },
    { _id: 'words', text: 'fox fox' },
    { _id: 'near', text: 'hen', v: [9, 1] },
    { _id: 'both', text: 'fox hen', v: [1, 1] },
  ])
  await withIndexes(notes)
  const hybrid = (text: string, topK: number, options?: object) =>
    notes.hybridSearch(
      { textField: 'text', text },
      { vectorField: 'v', vector: [1, 0] },
      topK,
      { _id: { $ne: 'hidden' } },
      options,
    )
  equal(
    scores(await hybrid('fox', 9)),
    Object.entries({ both: 2 / 62, words: 1 / 61, near: 1 / 61 }),
  )
  equal(ids(await hybrid('', 9)), ['near', 'both'])
  equal(await hybrid('fo', 1, { prefix: true, projection: { text: 1 } }), [
    { document: { _id: 'both', text: 'fox hen' }, score: 2 / 62 },
  ])
})
