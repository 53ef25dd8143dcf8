import { between, equal, ok } from '../harness/assert'
import { type Context, topic } from '../harness/case'
import { MemoryArchive, opening } from './archive'
import { found, heard, HOME, indexed, opened } from './setup'

const { cases, test } = topic('WebDB in use')
export default cases

const [NORTH, SOUTH, WEST] = ['dat://north.test', 'dat://south.test', 'dat://west.test']

async function orchards(t: Context) {
  const north = new MemoryArchive(NORTH, {
    '/tree.json': { fruit: 'Apple', kind: 'Braeburn', years: 40 },
    '/trees/cox.json': { fruit: 'Apple', kind: 'Cox', years: 9 },
    '/trees/nameless.json': { fruit: 'Apple' },
    '/shed.json': { fruit: 'Apple', kind: 'Stored' },
  })
  const south = new MemoryArchive(SOUTH, {
    '/trees/bosc.json': { fruit: 'Pear', kind: 'Bosc', years: 100 },
  })
  const west = new MemoryArchive(WEST, {
    '/trees/bramley.json': { fruit: 'APPLE', kind: 'Bramley', years: 10 },
  })
  const trees = {
    validate(record: any) {
      ok(typeof record.fruit === 'string' && typeof record.kind === 'string', 'a fruit and a kind')
      return true
    },
    index: ['fruit', 'fruit+kind', 'years'],
    filePattern: ['/tree.json', '/trees/*.json'],
  }
  const webdb = await opened(t, { trees }, t.path(), { DatArchive: opening(north, south, west) })
  await webdb.indexArchive(NORTH)
  await webdb.indexArchive([SOUTH, WEST])
  return { north, south, trees: webdb.trees }
}

test('records of several sites are found by simple, compound and automatic indexes', async (t) => {
  const started = Date.now()
  const { trees } = await orchards(t)
  const pear = await trees.get('fruit', 'Pear')
  equal(pear, { fruit: 'Pear', kind: 'Bosc', years: 100 })
  equal([pear.getRecordURL(), pear.getRecordOrigin()], [`${SOUTH}/trees/bosc.json`, SOUTH])
  between(pear.getIndexedAt(), started, Date.now(), 'the time of indexing')
  equal((await trees.get('fruit+kind', ['Apple', 'Cox'])).years, 9)
  equal(await found(trees.where('fruit').equalsIgnoreCase('apple')), 'tree cox bramley')
  equal(
    await found(trees.where('fruit+kind').between(['Apple', 'B'], ['Apple', 'B\uffff'])),
    'tree',
  )
  equal(await found(trees.where(':origin').equals(NORTH)), 'tree cox')
  equal(await found(trees.orderBy('years').reverse().limit(3)), 'bosc tree bramley')
  equal(await trees.where('years').belowOrEqual(10).count(), 2)
})

test('writes change the records and their files', async (t) => {
  const { trees, north, south } = await orchards(t)
  const url = `${SOUTH}/tree.json`
  equal(await trees.put(url, { fruit: 'Plum', kind: 'Opal', years: 1 }), url)
  equal([await trees.update(url, { years: 2 }), await trees.upsert(url, { years: 3 })], [1, 1])
  equal(south.json('/tree.json'), { fruit: 'Plum', kind: 'Opal', years: 3 })
  equal([await trees.delete(url), await trees.delete(url)], [1, 0])
  equal([south.json('/tree.json'), await trees.get(url)], [undefined, undefined])

  equal(await trees.where('fruit').equals('Apple').update({ fruit: 'Malus' }), 2)
  const young = trees.where('years').belowOrEqual(10)
  equal(await young.update((tree: any) => void (tree.years += 1)), 2)
  equal(north.json('/trees/cox.json'), { fruit: 'Malus', kind: 'Cox', years: 10 })
  equal(await trees.orderBy('years').reverse().limit(2).delete(), 2)
  equal([await found(trees.query()), south.files.size], ['cox bramley', 0])
})

test('indexes may use the time of indexing and the origin', async (t) => {
  const before = Date.now() - 1
  const index = [':indexedAt', ':origin+seen']
  const files = { '/a.json': { seen: 20 }, '/b.json': { seen: 3 }, '/c.json': {} }
  const { items, webdb } = await indexed(t, { index }, files)
  await webdb.indexArchive(new MemoryArchive(WEST, { '/d.json': { seen: 5 } }))
  equal(await items.where(':indexedAt').above(before).count(), 4)
  equal(await items.where(':indexedAt').belowOrEqual(before).count(), 0)
  equal(await found(items.where(':origin+seen').between([HOME, 0], [HOME, Infinity])), 'b a')
})

test('one index may take several spellings, and the records keep their own', async (t) => {
  const index = [
    { name: 'title', def: 'title' },
    { name: 'shelfMark', def: ['shelfMark', 'shelf_mark'] },
    { name: 'title+shelfMark', def: ['title+shelfMark', 'name+shelf_mark'] },
  ]
  const files = {
    '/a.json': { title: 'Tides', shelfMark: 'Q7' },
    '/b.json': { name: 'Tides', shelf_mark: 'Q7' },
    '/c.json': { shelfMark: 'Q7', shelf_mark: 'Q7' },
  }
  const { items } = await indexed(t, { index }, files)
  equal(await items.where('shelfMark').equals('Q7').toArray(), Object.values(files))
  equal(await found(items.where('title+shelfMark').equals(['Tides', 'Q7'])), 'a b')
  equal(await found(items.where('title').equals('Tides')), 'a')
})

test('preprocess shapes what is stored, and serialize what is published', async (t) => {
  const definition = {
    index: ['title'],
    preprocess(book: any) {
      if (book.shelf_mark) book.shelfMark = book.shelf_mark
      book.title = book.cover.title
      book.label = `${book.shelfMark}: ${book.title}`
      return book
    },
    serialize: ({ cover, shelfMark }: any) => ({ cover, shelfMark }),
  }
  const cover = { title: 'Tides' }
  const { items, archive } = await indexed(t, definition, {
    '/a.json': { cover, shelf_mark: 'Q7' },
  })
  equal((await items.get('title', 'Tides')).label, 'Q7: Tides')
  await items.put(`${HOME}/b.json`, { cover, shelf_mark: 'R1', scribble: true })
  equal(archive.json('/b.json'), { cover, shelfMark: 'R1' })
  await items.update(`${HOME}/b.json`, { cover: { title: 'Dunes' } })
  equal(archive.json('/b.json'), { cover: { title: 'Dunes' }, shelfMark: 'R1' })
  equal((await items.get('title', 'Dunes')).label, 'R1: Dunes')
})

test("a helper table follows another table's events", async (t) => {
  const mentions = {
    helperTable: true,
    index: ['notedAt'],
    preprocess: (mention: any) => void (mention.notedAt = Date.now()),
  }
  const webdb = await opened(t, { posts: {}, mentions })
  const changes = heard(webdb.mentions, 'put', 'del')
  webdb.posts.on('put', async ({ record, url, origin }: any) => {
    if (origin !== HOME && record.to === HOME) await webdb.mentions.put(url, { url })
  })
  webdb.posts.on('del', ({ url }: any) => webdb.mentions.delete(url))
  const west = new MemoryArchive(WEST, { '/a.json': { to: HOME }, '/b.json': { to: NORTH } })
  await webdb.indexArchive([west, new MemoryArchive(HOME, { '/c.json': { to: HOME } })])
  await t.until(() => changes.length === 1, 'the mention')
  equal(await found(webdb.mentions.where('notedAt').above(0)), 'a')
  equal(west.json('/a.json'), { to: HOME })
  west.set('/a.json', undefined)
  await t.until(() => changes.length === 2, 'the mention to go')
  equal(await webdb.mentions.count(), 0)
})
