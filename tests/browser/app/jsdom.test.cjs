const { openDB } = require('taladb')

test('a document is stored', async () => {
  const db = await openDB(':memory:')
  await db.collection('notes').insert({})
  expect(await db.collection('notes').count()).toBe(1)
  await db.close()
})
