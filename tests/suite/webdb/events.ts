import { equal, includes, rejects } from '../harness/assert'
import { topic } from '../harness/case'
import { failure, MemoryArchive } from './archive'
import { defined, heard, HOME, indexed, opened } from './setup'

const { cases, test } = topic('WebDB events')
export default cases

test('opening is announced, and so is its failure', async (t) => {
  const [good, bad] = [defined(t, { items: {} }), defined(t, {}, '')]
  const events = [good, bad].map((webdb) => heard(webdb, 'open', 'open-failed', 'indexes-reset'))
  equal(await good.open(), { rebuilds: ['items'] })
  const error = await rejects(bad.open(), 'INVALID_ARGUMENT')
  equal(events, [[['open']], [['open-failed', error]]])
})

test('a pass tells of its start, its progress and its end', async (t) => {
  const webdb = await opened(t, { items: {} })
  const names = ['source-indexing', 'source-index-progress', 'indexes-updated', 'source-indexed']
  const events = heard(webdb, ...names)
  const archive = new MemoryArchive(HOME, { '/a.json': {}, '/b.txt': '', '/c.json': {} })
  await webdb.indexArchive(archive, { watch: false })
  equal(events.splice(0), [
    ['source-indexing', HOME, 0, 3],
    ['source-index-progress', HOME, 1, 2],
    ['source-index-progress', HOME, 2, 2],
    ['indexes-updated', HOME, 3],
    ['source-indexed', HOME, 3],
  ])
  await webdb.indexArchive(archive)
  equal(events, [['source-indexed', HOME, 3]])
})

test('a missing source is tried until it is found', async (t) => {
  const webdb = await opened(t, { items: {} })
  const events = heard(webdb, 'source-missing', 'source-found', 'source-error')
  const archive = new MemoryArchive(HOME, { '/a.json': {} })
  const errors = [failure('TimeoutError'), failure('TimeoutError')]
  archive.fails = () => errors.pop()
  await webdb.indexArchive(archive, { watch: false })
  await t.until(() => events.length > 1, 'the source')
  equal(events.flat(), ['source-missing', HOME, 'source-found', HOME])
  equal(await webdb.items.count(), 1)
})

test('any other failure is a source-error, or a warning if nobody listens', async (t) => {
  const webdb = await opened(t, { items: {} })
  const [archive, error] = [new MemoryArchive(HOME), failure('RangeError')]
  archive.fails = () => error
  await webdb.indexArchive(archive)
  includes(t.warnings.join(), 'source-error')
  const events = heard(webdb, 'source-missing', 'source-error')
  await webdb.indexArchive(archive)
  equal(events, [['source-error', HOME, error]])
})

test('a table tells of each change once, under both names', async (t) => {
  const { webdb, items, archive } = await indexed(t, { validate: (record: any) => record.n })
  const events = heard(items, 'put-record', 'put', 'del-record', 'del')
  const url = `${HOME}/a.json`
  await items.put(url, { n: 1 })
  await webdb.indexArchive(HOME)
  const put = {
    url,
    origin: HOME,
    indexedAt: (await items.get(url)).getIndexedAt(),
    record: { n: 1 },
  }
  equal(events[0]![1].record.getRecordURL(), url)
  equal(events.splice(0).flat(), ['put-record', put, 'put', put])
  archive.set('/a.json', { n: 0 })
  await webdb.indexArchive(HOME)
  const del = { url, origin: HOME, indexedAt: Number(events[0]![1].indexedAt) }
  equal(events.flat(), ['del-record', del, 'del', del])
})

test('a listener that throws or rejects stops neither indexing nor other listeners', async (t) => {
  const { webdb, items } = await indexed(t, {})
  items.on('put', () => {
    throw new Error('from the listener')
  })
  items.on('put', () => Promise.reject(new Error('from the listener')))
  const first: unknown[] = []
  items.once('put', first.push, first)
  const events = heard(items, 'put')
  await webdb.indexArchive(new MemoryArchive('dat://other.test', { '/a.json': {}, '/b.json': {} }))
  equal([await items.count(), t.warnings.length, first.length, events.length], [2, 4, 1, 2])
})

test('closing lets the listeners of the last writes finish their own', async (t) => {
  const webdb = await opened(t, { posts: {}, mentions: { helperTable: true } })
  webdb.posts.on('put', async ({ url }: any) => {
    if (!(await webdb.mentions.get(url))) await webdb.mentions.put(url, {})
  })
  await Promise.all([webdb.posts.put('local://me/a.json', {}), webdb.close()])
  await webdb.open()
  equal([await webdb.mentions.count(), t.warnings], [1, []])
})
