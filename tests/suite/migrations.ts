import { equal, ok, rejects } from './harness/assert'
import { topic } from './harness/case'
import { idsOf } from './harness/documents'

const { cases, test } = topic('migrations')
export default cases

const step = (version: number) => ({
  version,
  description: `step ${version}`,
  up: (tx) => tx.collection('log').insert({ _id: `v${version}` }),
})

const logOf = async (db) => idsOf(await db.collection('log').find())

test('each runs once, in the order of the versions', async (t) => {
  const name = t.path()
  await (await t.open({ migrations: [step(10), step(2)] }, name)).close()
  const db = await t.open({ migrations: [step(2), step(5), step(10), step(11)] }, name)
  equal(await logOf(db), ['v2', 'v10', 'v11'])
})

test('one that throws is rolled back with its version, and those before it stay', async (t) => {
  const [name, reason, backend] = [t.path(), new Error('no'), t.backend()]
  const up = async (tx) => {
    await step(2).up(tx)
    await tx.collection('log').createIndex('n')
    throw reason
  }
  const options = { webhook: backend.webhook(), migrations: [step(1), { ...step(2), up }, step(3)] }
  const error: any = await rejects(t.open(options, name), 'MIGRATION_FAILED', 'step 2')
  ok(error.cause === reason, 'the cause to be what was thrown')
  const db = await t.open({ webhook: backend.webhook(), migrations: [1, 2, 3].map(step) }, name)
  equal([await logOf(db), await db.collection('log').listIndexes()], [['v1', 'v2', 'v3'], []])
  await t.flush(db)
  equal(backend.log('v2'), ['POST v2'])
  await db.close()
  equal(await t.taladb.deleteDB(name), true)
})

test('opens at the same time run each once, and all wait for it', async (t) => {
  const name = t.path()
  const open = () => t.open({ migrations: [step(1), step(2)] }, name).then(logOf)
  for (const log of await Promise.all([open(), open(), open()])) equal(log, ['v1', 'v2'])
})

test('a file that is ahead of the list opens unchanged', async (t) => {
  const name = t.path()
  await t.open({ migrations: [step(2)] }, name)
  equal(await logOf(await t.open({ migrations: [step(1)] }, name)), ['v2'])
})

test("they run on ':memory:'", async (t) => {
  equal(await logOf(await t.open({ migrations: [step(1)] }, ':memory:')), ['v1'])
})

test('a malformed list is refused before a file is made', async (t) => {
  const name = t.path()
  for (const migrations of [
    step(1),
    [null],
    [step(0)],
    [step(1.5)],
    [step(1), step(1)],
    [{ version: 1 }],
    [{ ...step(1), down() {} }],
  ]) {
    await rejects(t.open({ migrations }, name), 'INVALID_CONFIG')
  }
  equal(await t.taladb.deleteDB(name), false)
})
