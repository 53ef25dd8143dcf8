import { equal } from '../harness/assert'
import { topic } from '../harness/case'
import { MemoryArchive } from './archive'
import { found, HOME, opened } from './setup'

const { cases, test } = topic("WebDB's own file")
export default cases

const ME = 'local://me'

test('a local archive keeps its files through a deletion of the indexes', async (t) => {
  const webdb = await opened(t, { items: {} })
  await webdb.indexArchive([ME, 'local://other'])
  for (const name of ['a', 'x/b', 'c']) await webdb.items.put(`${ME}/${name}.json`, { name })
  await webdb.items.put('local://other/d.json', {})
  await webdb.items.delete(`${ME}/c.json`)
  equal(await webdb.getArchive(ME).readdir('/', { recursive: true }), ['a.json', 'x', 'x/b.json'])
  await webdb.delete()
  await webdb.open()
  await webdb.indexArchive(ME)
  equal(await webdb.items.toArray(), [{ name: 'a' }, { name: 'x/b' }])
})

test('a local archive is watched, whichever handle writes to it', async (t) => {
  const name = t.path()
  const [reader, writer] = [await opened(t, { items: {} }, name), await opened(t, {}, name)]
  const archive = writer.getArchive(ME)
  await Promise.all([reader.indexArchive(ME), archive.writeFile('/a.json', '{}')])
  await t.until(async () => (await found(reader.items.query())) === 'a', 'the file')
  await Promise.all([archive.writeFile('/b.json', '{}'), archive.unlink('/a.json')])
  await t.until(async () => (await found(reader.items.query())) === 'b', 'the changes')
  equal(await archive.getInfo(), { version: 3, isOwner: true })
})

test("nothing of WebDB is reported or pushed, and the app's collections outlive it", async (t) => {
  const [backend, inbox, name] = [t.backend(), await t.inbox(), t.path()]
  const sync = { enabled: true, endpoint: inbox.url }
  const db = await t.open({ webhook: backend.webhook(), sync }, name)
  const webdb = await opened(t, { items: {}, marks: { helperTable: true } }, name)
  await webdb.indexArchive([ME, new MemoryArchive(HOME, { '/a.json': {} })])
  await webdb.items.put(`${ME}/b.json`, {})
  await webdb.marks.put('urn:mark', {})
  await db.collection('notes').insert({ _id: 'mine' })
  equal(await db.listCollections(), ['notes'])
  await webdb.delete()
  await t.flush(db)
  equal(await db.sync.flush(15_000), true)
  equal([backend.log(), (await inbox.requests()).length], [['POST mine'], 1])
  equal(await db.collection('notes').count(), 1)
})
