import { equal, rejects } from './harness/assert'
import { topic } from './harness/case'

const { cases, test } = topic('deleteDB')
export default cases

test('it refuses until the last handle has closed', async (t) => {
  const name = t.path()
  for (const db of [await t.open({}, name), await t.open({}, name)]) {
    await rejects(t.taladb.deleteDB(name), 'DATABASE_IN_USE')
    await db.collection('notes').insert({})
    await db.close()
  }
  equal([await t.taladb.deleteDB(name), await t.taladb.deleteDB(name)], [true, false])
})

test('a reopened name has no documents, indexes, version or events', async (t) => {
  const name = t.path()
  let runs = 0
  for (const round of [1, 2, 3]) {
    const options = {
      webhook: t.backend().webhook(),
      migrations: [{ version: 1, up: () => runs++ }],
    }
    const db = await t.open(options, name)
    equal([runs, await db.listCollections(), db.webhookStats().pending], [round, [], 0])
    db.webhook.pause()
    await db.collection('notes').createIndex('n', { unique: true })
    await db.collection('notes').insert({ n: 1 })
    await db.close()
    equal(await t.taladb.deleteDB(name), true)
  }
})

test('it deletes a file that was only initialized', async (t) => {
  const name = t.path()
  await t.taladb.TalaDBModule.initialize(name)
  equal(await t.taladb.deleteDB(name), true)
  await rejects(t.open({ create: false }, name), 'CANNOT_OPEN')
})

test("':memory:' has nothing to delete", async (t) => {
  equal(await t.taladb.deleteDB(':memory:'), false)
})
