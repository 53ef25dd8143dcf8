import { openDB } from 'taladb'

const migrations = [
  { version: 1, up: (tx) => tx.collection('notes').createIndex('title', { unique: true }) },
]
const titles = async (notes) => (await notes.find({})).map(({ title }) => title)

describe('a database that a module opens and nobody awaits', () => {
  let notes
  let heard
  openDB('module.db', { migrations }).then(async (db) => {
    notes = db.collection('notes')
    await notes.insert({ title: 'seed' })
    notes.subscribeCount({}, (count) => heard?.(count))
  })

  test.each([1, 2])('starts with its seed, index and subscription (%i)', async () => {
    expect(await titles(notes)).toEqual(['seed'])
    await expect(notes.insert({ title: 'seed' })).rejects.toMatchObject({ code: 'DUPLICATE_KEY' })
    const two = new Promise((resolve) => (heard = (count) => count === 2 && resolve()))
    await notes.insert({ title: 'mine' })
    await two
  })
})

describe.each(['all.db', ':memory:'])('%s, opened in beforeAll', (name) => {
  let db
  beforeAll(async () => {
    db = await openDB(name)
    await db.collection('notes').insert({ title: 'seed' })
  })
  afterAll(() => db.close())

  test.each([1, 2])('starts with its seed (%i)', async () => {
    const seen = []
    for await (const { title } of db.collection('notes').iterate({})) seen.push(title)
    expect(seen).toEqual(['seed'])
    await db.collection('notes').insert({ title: 'mine' })
  })
})

let opening
const lazyNotes = async () =>
  (await (opening ??= openDB('lazy.db', { migrations }))).collection('notes')
afterEach(async () => (await lazyNotes()).insert({ title: 'written while cleaning up' }))
afterAll(async () => (await opening).close())

test.each([1, 2])(
  'a database that is opened once, at first use, starts migrated (%i)',
  async () => {
    const notes = await lazyNotes()
    expect(await titles(notes)).toEqual([])
    await notes.insert({ title: 'mine' })
    await expect(notes.insert({ title: 'mine' })).rejects.toMatchObject({ code: 'DUPLICATE_KEY' })
  },
)
