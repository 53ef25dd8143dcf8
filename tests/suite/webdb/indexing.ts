import { equal, ok, rejects } from '../harness/assert'
import { topic } from '../harness/case'
import { times } from '../harness/documents'
import { failure, MemoryArchive, opening } from './archive'
import { found, heard, HOME, indexed, numbered, opened } from './setup'

const { cases, test } = topic('WebDB indexing')
export default cases

test('a watched source is followed through puts, deletes and failed validation', async (t) => {
  const validate = (record: any) => record.good
  const files = { '/a.json': { good: 1 }, '/b.json': { good: 1 } }
  const { items, archive, errors } = await indexed(t, { validate }, files)
  archive.set('/a.json', undefined)
  archive.set('/b.json', { good: 0 })
  archive.set('/c.json', { good: 1 })
  await t.until(async () => (await found(items.query())) === 'c', 'the changes')
  archive.emit('invalidated', '/d.json')
  equal([archive.downloads, errors], [['/d.json'], []])
})

test('an archive may have watch in place of createFileActivityStream', async (t) => {
  const archive: any = new MemoryArchive(HOME)
  archive.watch = archive.createFileActivityStream
  archive.createFileActivityStream = archive.commit = undefined
  const webdb = await opened(t, { items: {} })
  await webdb.indexArchive(archive)
  await webdb.items.put(`${HOME}/a.json`, {})
  archive.set('/b.json', {})
  await t.until(async () => (await webdb.items.count()) === 2, 'the new file')
})

test('a source has one watcher, until watch: false, unindexing or closing', async (t) => {
  const { webdb, archive } = await indexed(t, {})
  const ends = [
    () => webdb.indexArchive(HOME, { watch: false }),
    () => webdb.unindexArchive(HOME),
    () => webdb.close(),
  ]
  for (const end of ends) {
    await webdb.indexArchive([HOME, `${HOME}/`])
    equal(archive.streams.size, 1)
    await end()
    await t.until(() => archive.streams.size === 0, 'the watcher to close')
  }
})

test('unindexing removes the records of one source, and indexing brings them back', async (t) => {
  const { webdb, items, archive } = await indexed(t, {}, { '/a.json': {} })
  const other = new MemoryArchive(`${HOME}.too`, { '/b.json': {} })
  await webdb.indexArchive(other)
  equal([webdb.listSources(), webdb.isSource(HOME)], [[HOME, other.url], true])
  await webdb.unindexArchive(archive)
  equal([webdb.listSources(), webdb.isSource(HOME)], [[other.url], false])
  equal([await found(items.query()), archive.files.size], ['b', 1])
  await webdb.indexArchive(HOME)
  equal(await items.count(), 2)
})

test('single files are indexed and unindexed without their source', async (t) => {
  const archive = new MemoryArchive(HOME, { '/a.json': {}, '/b.json': {}, '/c.json': {} })
  const webdb = await opened(t, { items: {} }, t.path(), { DatArchive: opening(archive) })
  await webdb.indexFile(`${HOME}/a.json`)
  await webdb.indexFile(archive, '/b.json')
  // A site's own URL names no file.
  await webdb.unindexFile(HOME)
  equal(
    [await found(webdb.items.query()), webdb.listSources(), archive.streams.size],
    ['a b', [], 0],
  )
  await webdb.unindexFile(archive, '/a.json')
  await webdb.unindexFile(`${HOME}/b.json`)
  equal([await webdb.items.count(), archive.files.size], [0, 3])
  await rejects(webdb.indexFile(archive, '/../a.json'), 'INVALID_ARGUMENT')
})

test('naming a watched source by another instance does not end its watching', async (t) => {
  const { webdb, items, archive } = await indexed(t, {}, { '/a.json': {} })
  await webdb.indexFile(Object.create(archive), '/a.json')
  await items.listRecordFiles(Object.create(archive))
  equal(archive.streams.size, 1)
  archive.set('/b.json', {})
  await t.until(async () => (await items.count()) === 2, 'the new file')
})

test('bad files are skipped and reported, and the rest are indexed', async (t) => {
  const bad = {
    '/cut.json': '{"a":',
    '/list.json': '[]',
    '/null.json': 'null',
    '/huge.json': `{"a":"${'x'.repeat(8 * 1024 * 1024)}"}`,
    '/wide.json': `{"a":"${'木'.repeat(3 * 1024 * 1024)}"}`,
    '/deep.json': `${'{"a":'.repeat(200)}0${'}'.repeat(200)}`,
    '/deep-key.json': `{"a":${'['.repeat(20_000)}${']'.repeat(20_000)}}`,
    '/many-keys.json': { b: times(20_000, String), c: times(20_000, String) },
    '/long-keys.json': { b: 'x'.repeat(2 ** 20), c: times(20_000, String) },
    '/infinite.json': '{"a":1e999}',
    '/x/../../out.json': '{}',
    '/thrown.json': '{"fail":true}',
  }
  const preprocess = (record: any) => {
    if (record.fail) throw new Error('from the callback')
  }
  const good = { '/bom.json': '\ufeff{}', '/long.json': { a: 'y'.repeat(100_000) } }
  const { items, errors, archive } = await indexed(
    t,
    { index: ['a', '*b+*c'], preprocess, filePattern: /json$/ },
    { ...bad, ...good },
  )
  equal(await found(items.query()), 'bom long')
  equal(errors.map(([, , error]) => error.path).sort(), Object.keys(bad).sort())
  equal(archive.reads.includes('/x/../../out.json'), false)
})

test('a file that cannot be read is asked for again by the next pass', async (t) => {
  const { webdb, items, archive, errors } = await indexed(t, {})
  await webdb.indexArchive(HOME, { watch: false })
  archive.fails = (path) => (path === '/a.json' ? failure('BusyError') : undefined)
  for (const path of ['/a.json', '/b.json']) archive.set(path, {})
  await webdb.indexArchive(HOME)
  equal([await found(items.query()), errors.length], ['b', 1])
  archive.fails = () => undefined
  await webdb.indexArchive(HOME)
  equal(await found(items.query()), 'a b')
})

test('files that time out hold up no other, and only they are asked for again', async (t) => {
  const webdb = await opened(t, { items: {} })
  const events = heard(webdb, 'source-missing', 'source-found', 'source-error')
  const archive = new MemoryArchive(HOME, numbered(times(200, () => ({}))))
  const index = () => webdb.indexArchive(archive, { watch: false })
  let tries = 0
  archive.fails = (path) => (path && ++tries ? failure('TimeoutError') : undefined)
  await index()
  ok(tries < 50, 'a source that answers for no file to be left alone')
  const slow = new Set([...[...archive.files.keys()].slice(0, 30), '/150.json'])
  archive.fails = (path) => (slow.has(path!) ? failure('TimeoutError') : undefined)
  await index()
  equal([await webdb.items.count(), events.flat()], [169, ['source-missing', HOME]])
  slow.clear()
  await index()
  equal([await webdb.items.count(), archive.reads.length], [200, 200])
  equal(events.flat(), ['source-missing', HOME, 'source-found', HOME])
})

test('a source that never answers holds up neither the others nor closing', async (t) => {
  const { webdb, items } = await indexed(t, {})
  const silent = new MemoryArchive('dat://silent.test')
  silent.getInfo = () => new Promise(() => {})
  const indexing = webdb.indexArchive(silent)
  await items.put(`${HOME}/a.json`, {})
  await webdb.close()
  equal(await indexing, undefined)
})

test('every spelling of a URL names the same source and the same record', async (t) => {
  const site = 'https://notes.test/my%20notes/~%C3%A9'
  const webdb = await opened(t, { items: {} })
  await webdb.indexArchive(new MemoryArchive('HTTPS://Notes.test:443/my notes//x/../~é/'))
  await webdb.items.put('https://notes.test/my notes/%7E%c3%a9/a b.json', { n: 1 })
  equal([webdb.listSources(), await webdb.items.query().urls()], [[site], [`${site}/a%20b.json`]])
  equal(await webdb.items.get('https://NOTES.test/my notes/~é/a b.json'), { n: 1 })
  equal([webdb.isSource('https://notes.test/my notes/~é'), webdb.isSource(7)], [true, false])
})

test('a file of a site is refused until its source has been named, which is kept', async (t) => {
  const [site, name] = [new MemoryArchive('https://notes.test/data', { '/a.json': {} }), t.path()]
  const [url, tables] = [`${site.url}/a.json`, { items: { filePattern: '/a.json' } }]
  const asked: string[] = []
  const options = { fetch: (url: string) => Promise.reject(new Error(String(asked.push(url)))) }
  const webdb = await opened(t, tables, name, options)
  await webdb.items.listRecordFiles(site)
  await rejects(webdb.indexFile(url), 'INVALID_ARGUMENT', 'indexFile(source, path)')
  await webdb.indexFile(site, '/a.json')
  equal([await webdb.items.update(url, { n: 1 }), webdb.listSources()], [1, []])
  await webdb.close()
  await webdb.open()
  await webdb.unindexFile(url)
  equal([await webdb.items.count(), asked], [0, []])
})

test('a source inside another is refused, and looking at one changes nothing', async (t) => {
  const { webdb, items } = await indexed(t, { filePattern: '/sub/*.json' }, { '/sub/b.json': {} })
  const inner = new MemoryArchive(`${HOME}/sub`, { '/b.json': {} })
  await items.listRecordFiles(inner)
  await rejects(webdb.indexArchive(inner), 'INVALID_ARGUMENT', 'lies inside')
  await rejects(webdb.indexFile(inner, '/b.json'), 'INVALID_ARGUMENT', 'lies inside')
  await webdb.unindexArchive(inner)
  const url = `${inner.url}/b.json`
  equal(
    [items.isRecordFile(url), await items.update(url, {}), webdb.listSources()],
    [true, 1, [HOME]],
  )
  await webdb.unindexArchive(HOME)
  await rejects(webdb.indexArchive([HOME, inner]), 'INVALID_ARGUMENT', 'lies inside')
  await webdb.indexArchive(inner)
  await rejects(webdb.indexArchive(HOME), 'INVALID_ARGUMENT', 'lies inside')
  await rejects(webdb.indexArchive('local://me/sub'), 'INVALID_ARGUMENT', 'local://<name>')
})

test('indexing resolves with every record in, though another instance takes over', async (t) => {
  const webdb = await opened(t, { items: {} })
  const [silent, archive] = [0, 1].map(() => new MemoryArchive(HOME, { '/a.json': {} }))
  let isAsked = false
  silent!.readFile = () => new Promise(() => (isAsked = true))
  const count = (source: unknown) => webdb.indexArchive(source).then(() => webdb.items.count())
  const first = count(silent)
  await t.until(() => isAsked, 'the read')
  equal(await Promise.all([first, count(archive)]), [1, 1])
})

test('writes, unindexing and indexing take effect in the order of their calls', async (t) => {
  const { webdb, items, archive } = await indexed(t, {}, { '/a.json': {} })
  const [unindex, index] = [
    () => webdb.unindexArchive(HOME),
    () => webdb.indexArchive(Object.create(archive)),
  ]
  await Promise.all([unindex(), index()])
  equal(await found(items.query()), 'a')
  await Promise.all([items.put(`${HOME}/b.json`, {}), unindex(), index()])
  equal(await found(items.query()), 'a b')
  await Promise.all([items.query().update({ n: 1 }), items.put(`${HOME}/c.json`, {}), unindex()])
  equal([await items.count(), archive.json('/b.json'), archive.files.size], [0, { n: 1 }, 3])
  await Promise.all([
    webdb.indexFile(archive, '/a.json'),
    unindex(),
    webdb.indexFile(archive, '/b.json'),
  ])
  equal(await found(items.query()), 'b')
  await Promise.all([unindex(), webdb.close()])
  await webdb.open()
  equal(await items.count(), 0)
})
