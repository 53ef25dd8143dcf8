import { deleteDB, openDB } from 'taladb'

const idsIn = async (db) => (await db.collection('notes').find()).map(({ _id }) => _id)
const add = (db, _id) => db.collection('notes').insert({ _id })

describe.each(['beforeAll', 'an earlier test'])('a handle from %s', (origin) => {
  let db
  const open = async () => void (db = await openDB('app.db'))
  if (origin === 'beforeAll') beforeAll(open)
  else test('is opened', open)

  test('copies its arguments at the call', async () => {
    const notes = db.collection('notes')
    const note = {}
    await Promise.all([1, 2, 3].map((n) => notes.insert(Object.assign(note, { n }))))
    expect((await notes.find()).map(({ n }) => n)).toEqual([1, 2, 3])
  })

  test('throws at bad arguments', () => {
    expect(() => db.collection('')).toThrow('INVALID_ARGUMENT')
    expect(() => db.collection('notes').subscribe({ a: undefined }, () => {})).toThrow('FILTER')
    expect(() => db.webhook.subscribe()).toThrow('INVALID_ARGUMENT')
  })

  test.each([1, 2])('may be closed by each test (%i)', async () => {
    expect(await new Promise((heard) => db.collection('notes').subscribeCount({}, heard))).toBe(0)
    await add(db, 'a')
    await db.close()
    await expect(idsIn(db)).rejects.toMatchObject({ code: 'DATABASE_CLOSED' })
  })
})

describe('a database that is opened in beforeAll', () => {
  let db
  beforeAll(async () => void (db = await openDB('app.db')))
  afterAll(() => expect(deleteDB('app.db')).rejects.toMatchObject({ code: 'DATABASE_IN_USE' }))

  test.each([1, 2])('is open from the start of each test (%i)', async () => {
    expect(db.webhook.status().state).toBe('off')
    await expect(deleteDB('app.db')).rejects.toMatchObject({ code: 'DATABASE_IN_USE' })
  })
})

describe('an app that signs out', () => {
  let db
  beforeAll(async () => void (db = await openDB('app.db')))

  test.each([1, 2, 3])('may delete and replace its database in each test (%i)', async () => {
    await add(db, 'a')
    await db.close()
    expect(await deleteDB('app.db')).toBe(true)
    db = await openDB('app.db')
  })
})

describe('an outer scope', () => {
  let db
  let heard = 0
  beforeAll(async () => add((db = await openDB('app.db')), 'outer'))

  describe('and an inner one', () => {
    afterAll(async () => expect(await idsIn(db)).toEqual(['outer', 'first', 'second']))
    beforeAll(() => add(db, 'first'))
    beforeAll(async () => {
      db.collection('notes').subscribeCount({}, () => heard++)
      await add(db, 'second')
    })
    afterAll(() => add(db, 'last'))
    afterAll(() => db.close())

    test('both prepare its tests', async () => {
      expect(await idsIn(db)).toEqual(['outer', 'first', 'second'])
    })
  })

  describe('and one whose tests are skipped', () => {
    beforeAll(() => add(db, 'skipped'))
    test.skip('never runs', () => {})
  })

  test('keeps nothing of an inner one that has ended', async () => {
    heard = 0
    await add(db, 'mine')
    await new Promise((resolve) => db.collection('notes').subscribeCount({}, resolve))
    expect([await idsIn(db), heard]).toEqual([['outer', 'mine'], 0])
  })
})

describe('a later scope', () => {
  test('finds no database', async () => {
    expect(await deleteDB('app.db')).toBe(false)
  })
})
