import { rejects } from '../suite/harness/assert'
import { testsOnNode } from '../support/node-host'

const test = testsOnNode()

test('a transaction stalls after 5 seconds, and so does the wait for a validator', async (t) => {
  const [db, other] = [await t.open(), await t.open()]
  const stalled = db.transaction(() => db.collection('notes').insert({}))
  const validate = (value) =>
    other
      .collection('audit')
      .insert({})
      .then(() => ({ value }))
  const schema = {
    '~standard': { version: 1, validate: (value) => Promise.resolve(value).then(validate) },
  }
  await Promise.all([
    rejects(stalled, 'TRANSACTION_STALLED', '5000 ms'),
    other.collection('notes', { schema }).insert({}),
  ])
  expect(await other.listCollections()).toEqual(['audit', 'notes'])
  expect(t.warnings).toEqual([expect.stringContaining('A schema has taken 5000 ms')])
})
