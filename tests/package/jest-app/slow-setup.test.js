import { openDB } from 'taladb'

/** Waits outside the engine, for far more turns than it takes to find the engine idle. */
async function elsewhere() {
  for (let turn = 0; turn < 2000; turn++) await new Promise(setImmediate)
}

async function seed(tx) {
  await elsewhere()
  await tx.collection('notes').insert({})
}

const validate = (value) => elsewhere().then(() => ({ value }))
const ready = openDB('app.db', { migrations: [{ version: 1, up: seed }] }).then(async (db) => {
  await db.transaction(seed)
  await db.collection('notes', { schema: { '~standard': { validate } } }).insert({})
  return db
})

test.each([1, 2])("a module's migration, transaction and validator finish first (%i)", async () => {
  const notes = (await ready).collection('notes')
  expect(await notes.count()).toBe(3)
  await notes.insert({})
})
