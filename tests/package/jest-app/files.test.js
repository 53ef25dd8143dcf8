import { deleteDB, openDB, TalaDBModule } from 'taladb'

const notesOf = (db) => db.collection('notes')

// Each runs twice, so that the second run would meet whatever the first left behind.
describe.each([1, 2])('run %i', () => {
  test('a name behaves as a file does', async () => {
    const [first, second] = [await openDB('app.db'), await openDB('./app.db')]
    await notesOf(first).insert({ _id: 'a' })
    expect(await notesOf(second).count()).toBe(1)
    await expect(deleteDB('app.db')).rejects.toMatchObject({ code: 'DATABASE_IN_USE' })
    await first.backup('copy.db')
    await Promise.all([first.close(), second.close()])
    await expect(notesOf(first).count()).rejects.toMatchObject({ code: 'DATABASE_CLOSED' })
    const third = await openDB('app.db')
    expect(await notesOf(third).count()).toBe(1)
    await third.close()
    expect(await deleteDB('app.db')).toBe(true)
    expect(await notesOf(await openDB('app.db')).count()).toBe(0)
    expect(await notesOf(await openDB('copy.db')).count()).toBe(1)
  })

  test('a read passes a transaction, which may be left open', async () => {
    const db = await openDB('/no/such/folder/app.db')
    await new Promise((written) => {
      db.transaction(
        async (tx) => {
          written(await notesOf(tx).insert({ _id: 'a' }))
          await new Promise(() => {})
        },
        { timeoutMs: 600_000 },
      )
    })
    expect(await notesOf(db).count()).toBe(0)
    notesOf(db).insert({ _id: 'queued' })
  })

  test('what initialize was given ends with the test', async () => {
    expect((await openDB('app.db')).webhook.status().state).toBe('off')
    const webhook = { enabled: true, endpoint: 'http://127.0.0.1:1/' }
    await TalaDBModule.initialize('app.db', { webhook })
    expect((await openDB('app.db')).webhook.status().state).toBe('idle')
  })

  test('modules that are loaded anew get the same client', async () => {
    jest.resetModules()
    expect(require('taladb').openDB).toBe(openDB)
  })
})
