import { equal, rejects } from './harness/assert'
import { type Context, topic } from './harness/case'
import { idsOf } from './harness/documents'

const { cases, test } = topic('queries')
export default cases

/** Checks the order that each set of options gives, without and then with an index. */
async function expectOrder(t: Context, xs: Record<string, unknown>, table: [object, string][]) {
  const notes = await t.collection(Object.entries(xs).map(([_id, x]) => ({ _id, x })))
  for (const indexed of [false, true]) {
    if (indexed) await notes.createIndex('x')
    for (const [options, names] of table) {
      const label = `${JSON.stringify(options)}, indexed: ${indexed}`
      equal(idsOf(await notes.find({}, options)).join(' '), names, label)
    }
  }
}

test('a sort orders types before values', (t) =>
  expectOrder(
    t,
    { date: new Date(0), yes: true, text: '1', ten: 10, two: 2, object: {}, nil: null },
    [
      [{ sort: { x: 1 } }, 'nil two ten text object yes date'],
      [{ sort: { x: -1 } }, 'date yes object text ten two nil'],
    ],
  ))

test('ties keep insertion order in both directions', (t) =>
  expectOrder(t, { c: 1, a: 1, none: undefined, nil: null, b: 1 }, [
    [{ sort: { x: 1 } }, 'none nil c a b'],
    [{ sort: { x: -1 } }, 'c a b none nil'],
    [{ sort: { x: -1, _id: 1 } }, 'a b c nil none'],
  ]))

test('an array sorts by its least element, or its greatest when descending', (t) =>
  expectOrder(t, { five: 5, wide: [9, 1], nil: null, empty: [] }, [
    [{ sort: { x: 1 } }, 'empty nil wide five'],
    [{ sort: { x: -1 } }, 'wide five nil empty'],
    [{ sort: { 'x.0': -1 } }, 'wide five nil empty'],
  ]))

test('sort fields that pass through one array read the same element', (t) => {
  const line = (day: number, price: number) => ({ day, price })
  return expectOrder(t, { dear: [line(1, 9), line(2, 0)], cheap: [line(1, 5)] }, [
    [{ sort: { 'x.day': 1, 'x.price': 1 } }, 'cheap dear'],
    [{ sort: { 'x.price': 1 } }, 'dear cheap'],
  ])
})

test('skip and limit cut a page from the sorted result', (t) =>
  expectOrder(t, { c: 3, a: 1, d: 4, b: 2 }, [
    [{ sort: { x: 1 }, skip: 1, limit: 2 }, 'b c'],
    [{ skip: 3, limit: 5 }, 'b'],
    [{ skip: 4 }, ''],
    [{ limit: 0 }, ''],
  ]))

test('a projection keeps or drops paths, also inside arrays', async (t) => {
  const notes = await t.collection([{ _id: 'a', title: 'T', lines: [{ n: 1, sku: 's' }, 7] }])
  const project = async (projection: object) => (await notes.find({}, { projection }))[0]
  equal(await project({ title: 1, absent: 1 }), { _id: 'a', title: 'T' })
  equal(await project({ 'lines.n': 1, _id: 0 }), { lines: [{ n: 1 }] })
  equal(await project({ 'lines.n': 0, title: 0, _v: 0, _changed_at: 0 }), {
    _id: 'a',
    lines: [{ sku: 's' }, 7],
  })
})

test('bad options are refused by name', async (t) => {
  const notes = await t.collection()
  const table: [object, string][] = [
    [{ sort: { title: 'up' } }, 'title'],
    [{ skip: -1 }, 'skip'],
    [{ limit: 1.5 }, 'limit'],
    [{ projection: { a: 1, b: 0 } }, 'projection'],
  ]
  for (const [options, name] of table) {
    await rejects(notes.find({}, options), 'INVALID_ARGUMENT', name)
  }
})

test('a call that takes no options refuses them by name', async (t) => {
  const notes = await t.collection()
  for (const call of [
    (options) => notes.count({}, options),
    (options) => notes.aggregate([], options),
    (options) => notes.listIndexes(options),
    (options) => notes.listSearchIndexes(options),
    (options) => notes.dropIndex('a', options),
    (options) => notes.createFtsIndex('a', options),
    (options) => notes.dropFtsIndex('a', options),
    (options) => notes.dropVectorIndex('a', options),
  ]) {
    await rejects(call({ limit: 1 }), 'INVALID_ARGUMENT', '"limit"')
    await rejects(call('b'), 'INVALID_ARGUMENT')
    await call({ limit: undefined })
  }
})
