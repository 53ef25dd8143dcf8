import { equal, rejects } from '../harness/assert'
import { topic } from '../harness/case'
import { times } from '../harness/documents'
import { failure, MemoryArchive } from './archive'
import { defined, found, heard, HOME, indexed, numbered, opened } from './setup'

const { cases, test } = topic('WebDB across restarts')
export default cases

test("indexing resumes from the source's last version", async (t) => {
  const { webdb, archive, name } = await indexed(t, {}, { '/a.json': {}, '/b.json': {} })
  await webdb.close()
  archive.set('/a.json', undefined)
  archive.set('/c.json', {})
  archive.reads = []
  const again = defined(t, { items: {} }, name)
  equal(await again.open(), { rebuilds: [] })
  equal([again.listSources(), await found(again.items.query())], [[HOME], 'a b'])
  await again.indexArchive(archive)
  equal([archive.reads, await found(again.items.query())], [['/c.json'], 'b c'])
})

test('a pass that was cut short keeps what it had stored', async (t) => {
  const [archive, name] = [new MemoryArchive(HOME, numbered(times(1100, () => ({})))), t.path()]
  archive.fails = (path) =>
    parseInt(path?.slice(1) ?? '') >= 1050 ? failure('TimeoutError') : undefined
  const first = await opened(t, { items: {} }, name)
  await first.indexArchive(archive)
  const stored = await first.items.count()
  await first.close()
  Object.assign(archive, { reads: [], fails: () => undefined })
  const second = await opened(t, { items: {} }, name)
  await second.indexArchive(archive)
  equal([stored > 0, archive.reads.length], [true, 1100 - stored])
  equal(new Set(await second.items.query().urls()).size, 1100)
})

test('a source whose version has gone back is read afresh', async (t) => {
  const { webdb, items } = await indexed(t, {}, { '/a.json': {}, '/b.json': {} })
  await webdb.indexArchive(new MemoryArchive(HOME, { '/c.json': {} }))
  equal(await found(items.query()), 'c')
})

test('a record written to a source that has started afresh is kept', async (t) => {
  const { webdb, items, archive } = await indexed(t, {}, { '/a.json': {}, '/b.json': {} })
  Object.assign(archive, { log: [], files: new Map() })
  await items.put(`${HOME}/c.json`, {})
  await webdb.indexArchive(HOME)
  equal(await found(items.query()), 'c')
})

test('a changed definition rebuilds only its table, and helper tables keep their records', async (t) => {
  const [archive, name] = [
    new MemoryArchive(HOME, { '/a.json': { n: 1 }, '/b.json': {} }),
    t.path(),
  ]
  const tables = (more: object) => ({
    a: { filePattern: '/a.json', ...more },
    b: { filePattern: '/b.json' },
    marks: { helperTable: true, ...more },
  })
  const first = await opened(t, tables({}), name)
  await first.indexArchive(archive)
  await first.marks.put('urn:mark', { n: 2 })
  await first.close()
  for (const more of [{}, { version: 2 }, { version: 2, validate: () => true }]) {
    archive.reads = []
    const webdb = defined(t, tables({ index: 'n', ...more }), name)
    const events = heard(webdb, 'indexes-reset')
    equal([await webdb.open(), events.length], [{ rebuilds: ['a', 'marks'] }, 1])
    equal([await webdb.a.count(), await webdb.b.count()], [0, 1])
    await webdb.indexArchive(archive)
    equal([archive.reads, await webdb.a.get('n', 1)], [['/a.json'], { n: 1 }])
    equal(await webdb.marks.get('n', 2), { n: 2 })
    await webdb.close()
  }
})

test('deleting and opening again starts from nothing', async (t) => {
  const { webdb, items, name } = await indexed(t, {}, { '/a.json': {} })
  await webdb.delete()
  equal([await webdb.open(), await items.count()], [{ rebuilds: ['items'] }, 0])
  await webdb.indexArchive(HOME)
  equal(await items.count(), 1)
  await webdb.close()
  await t.webdb.WebDB.delete(name)
  await t.webdb.WebDB.delete(name)
  await rejects(t.open({ create: false }, name), 'CANNOT_OPEN')
})

test('a WebDB in memory can be deleted too', async (t) => {
  const webdb = await opened(t, { items: {} }, ':memory:')
  await webdb.items.put('local://me/a.json', {})
  await webdb.delete()
  await webdb.open()
  equal(await webdb.items.count(), 0)
})
