import { equal, rejects, rejectsWith } from './harness/assert'
import { topic } from './harness/case'
import { idsOf, times } from './harness/documents'
import { gate, heldTransaction } from './harness/gate'

const { cases, test } = topic('transactions')
export default cases

for (const name of [undefined, ':memory:']) {
  const where = name ?? 'a file'

  test(`it commits across collections, sees its own writes and gives its result (${where})`, async (t) => {
    const db = await t.open({}, name)
    const result = await db.transaction(async (tx) => {
      const _id = await tx.collection('a').insert({ n: 1 })
      await tx.collection('b').insert({ of: _id })
      return (await tx.collection('a').findOne({ _id })).n
    })
    equal([result, await db.collection('a').count(), await db.collection('b').count()], [1, 1, 1])
  })

  test(`a throw rolls back, with no event and no live update (${where})`, async (t) => {
    const backend = t.backend()
    const db = await t.open({ webhook: backend.webhook() }, name)
    const seen: string[][] = []
    db.collection('notes').subscribe({}, (notes) => seen.push(idsOf(notes)))
    await t.until(() => seen.length > 0, 'the first result')
    const reason = new Error('no')
    await rejectsWith(
      db.transaction(async (tx) => {
        await tx.collection('notes').insert({ _id: 'undone' })
        await tx.collection('other').insert({})
        throw reason
      }),
      reason,
    )
    await db.collection('notes').insert({ _id: 'kept' })
    await t.flush(db)
    await t.until(() => seen.length > 1, 'the second result')
    equal(
      [seen, backend.log(), await db.listCollections()],
      [[[], ['kept']], ['POST kept'], ['notes']],
    )
  })

  test(`awaiting a write on db stalls it, and that write still lands (${where})`, async (t) => {
    const db = await t.open({}, name)
    const late = gate()
    let lateWrite
    await rejects(
      db.transaction(
        async (tx) => {
          await tx.collection('notes').insert({ _id: 'undone' })
          await db.collection('notes').insert({ _id: 'outside' })
          lateWrite = rejects(tx.collection('notes').insert({ _id: 'late' }), 'TRANSACTION_STALLED')
          late.open()
        },
        { timeoutMs: 500 },
      ),
      'TRANSACTION_STALLED',
      '500 ms',
      'tx',
    )
    await late.opened
    await lateWrite
    equal(idsOf(await db.collection('notes').find()), ['outside'])
  })

  test(`several at once run in turn, among plain writes (${where})`, async (t) => {
    const db = await t.open({}, name)
    const notes = db.collection('notes')
    await notes.insert({ n: 0 })
    const add = async (tx) => {
      const { n } = await tx.collection('notes').findOne()
      await tx.collection('notes').updateOne({}, { $set: { n: n + 1 } })
      return n
    }
    const seen = await Promise.all(
      times(20, () => Promise.all([db.transaction(add), notes.updateOne({}, { $inc: { n: 1 } })])),
    )
    equal(
      seen,
      times(20, (n) => [n * 2, true]),
    )
  })
}

test('a callback that never ends is rolled back', async (t) => {
  const db = await t.open()
  await rejects(
    db.transaction(() => gate().opened, { timeoutMs: 20 }),
    'TRANSACTION_STALLED',
  )
  await db.collection('notes').insert({})
})

test('reads on db see the last commit, even with a write waiting', async (t) => {
  const db = await t.open()
  const notes = db.collection('notes')
  await notes.insert({ _id: 'a', n: 1 })
  const held = await heldTransaction(db, (tx) => tx.collection('notes').deleteMany({}))
  const waiting = notes.insert({ _id: 'b' })
  equal([(await notes.findOne({ _id: 'a' })).n, idsOf(await notes.find())], [1, ['a']])
  await Promise.all([held.end(), waiting])
  equal(idsOf(await notes.find()), ['b'])
})

test("on ':memory:' a read on db waits for the end", async (t) => {
  const db = await t.open({}, ':memory:')
  let read
  await db.transaction(async (tx) => {
    await tx.collection('notes').insert({})
    read = db.collection('notes').count()
    await tx.collection('notes').insert({})
  })
  equal(await read, 2)
})

test('a failed call that is caught undoes only itself', async (t) => {
  const { db, notes, backend } = await t.reporting()
  await db.transaction(async (tx) => {
    await tx.collection('notes').insert({ _id: 'a' })
    await rejects(tx.collection('notes').insertMany([{ _id: 'b' }, { _id: 'a' }]), 'DUPLICATE_KEY')
  })
  await t.flush(db)
  equal([idsOf(await notes.find()), backend.log()], [['a'], ['POST a']])
})

test('report: false holds for the whole transaction, unless a call says otherwise', async (t) => {
  const { db, backend } = await t.reporting()
  await db.transaction(
    async (tx) => {
      await tx.collection('notes').insert({ _id: 'quiet' })
      await tx.collection('notes').insert({ _id: 'loud' }, { report: true })
    },
    { report: false },
  )
  await t.flush(db)
  equal(backend.log(), ['POST loud'])
})

test('tx is refused after the end, also while another transaction is open', async (t) => {
  const db = await t.open()
  const leaked = await db.transaction((tx) => tx.collection('notes'))
  await rejects(leaked.find(), 'TRANSACTION_ENDED')
  await db.transaction(() => rejects(leaked.insert({}), 'TRANSACTION_ENDED'))
  equal(await db.collection('notes').count(), 0)
})

test('close waits for an open transaction, a queued one and queued writes', async (t) => {
  const name = t.path()
  const db = await t.open({}, name)
  const insert = (_id) => (scope) => scope.collection('notes').insert({ _id })
  const held = await heldTransaction(db, insert('a'))
  const calls = [db.transaction(insert('b')), insert('c')(db), db.close()]
  await rejects(db.transaction(insert('d')), 'DATABASE_CLOSED')
  await Promise.all([held.end(), ...calls])
  equal(idsOf(await (await t.open({}, name)).collection('notes').find()), ['a', 'b', 'c'])
})

test('awaiting close inside the callback stalls, and does not hang', async (t) => {
  const db = await t.open()
  await rejects(
    db.transaction(() => db.close(), { timeoutMs: 50 }),
    'TRANSACTION_STALLED',
  )
  await db.close()
})
