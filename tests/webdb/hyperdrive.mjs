// Two real stores that replicate over a piped stream.
import assert from 'node:assert/strict'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { test } from 'node:test'
import { setTimeout } from 'node:timers/promises'
import Corestore from 'corestore'
import Hyperdrive from 'hyperdrive'
import { HyperArchive, WebDB } from '../../dist/webdb-node.mjs'

async function setUp(t) {
  const folder = mkdtempSync(join(tmpdir(), 'taladb-hyper-'))
  const [near, far] = ['near', 'far'].map((name) => new Corestore(join(folder, name)))
  const drive = new Hyperdrive(far)
  await drive.ready()
  const DatArchive = HyperArchive.using((key) => new Hyperdrive(near.namespace(key), key), {
    timeoutMs: 1000,
  })
  const db = new WebDB(join(folder, 'index.db'), { DatArchive })
  db.define('birds', { index: 'name' })
  await db.open()
  const seen = []
  for (const event of ['missing', 'found', 'error'])
    db.on(`source-${event}`, (_, error) => seen.push(error?.path ?? error ?? event))
  t.after(async () => {
    await db.close()
    await Promise.all([near.close(), far.close()])
    rmSync(folder, { recursive: true })
  })
  return {
    db,
    drive,
    seen,
    url: `hyper://${drive.id}`,
    put: (name) => drive.put(`/${name}.json`, Buffer.from(JSON.stringify({ name }))),
    names: async () => (await db.birds.orderBy('name').toArray()).map(({ name }) => name),
    connect() {
      const streams = [near.replicate(true), far.replicate(false)]
      streams.forEach((stream) => stream.on('error', () => {}))
      streams[0].pipe(streams[1]).pipe(streams[0])
      return () => streams.forEach((stream) => stream.destroy())
    },
  }
}

async function becomes(read, expected) {
  for (const deadline = Date.now() + 15_000; ; await setTimeout(20)) {
    try {
      return assert.deepEqual(await read(), expected)
    } catch (error) {
      if (Date.now() > deadline) throw error
    }
  }
}

test("a peer's drive is missing, then found and followed, and is read-only", async (t) => {
  const { db, drive, url, seen, put, names, connect } = await setUp(t)
  await put('wren')
  await db.indexArchive(url)
  assert.deepEqual(seen, ['missing'])
  connect()
  await becomes(() => seen, ['missing', 'found'])
  await becomes(names, ['wren'])
  await put('rook')
  await drive.del('/wren.json')
  await becomes(names, ['rook'])
  await assert.rejects(db.birds.put(`${url}/owl.json`, { name: 'owl' }), { code: 'READ_ONLY' })
})

test('a peer that leaves with files unsent is missing, and does not hang the indexing', async (t) => {
  const { db, drive, url, seen, put, names, connect } = await setUp(t)
  await put('wren')
  const disconnect = connect()
  const archive = db.getArchive(url)
  await becomes(async () => (await archive.getInfo()).version, drive.version)
  disconnect()
  await db.indexArchive(url)
  assert.deepEqual(seen, ['missing'])
  connect()
  await becomes(names, ['wren'])
})

test('an owner writes through a table, and bad files are skipped', async (t) => {
  const { db, drive, url, seen, put, names } = await setUp(t)
  await put('wren')
  await drive.put('/latin.json', Buffer.from('{"name":"é"}', 'latin1'))
  await drive.put('/huge.json', Buffer.alloc(9 * 2 ** 20))
  await drive.symlink('/link.json', '/wren.json')
  const archive = new HyperArchive(drive)
  await db.indexArchive(archive)
  assert.deepEqual(seen.sort(), ['/huge.json', '/latin.json'])
  await db.birds.put(`${url}/night/owl.json`, { name: 'owl' })
  await db.birds.delete(`${url}/wren.json`)
  assert.deepEqual(await names(), ['owl'])
  assert.deepEqual(JSON.parse(await drive.get('/night/owl.json')), { name: 'owl' })
  assert.equal(await drive.get('/wren.json'), null)
  assert.deepEqual((await archive.readdir()).slice(-2), ['night', 'night/owl.json'])
})

test('a drive opened by its URL is read again after closing or deleting', async (t) => {
  const { db, url, put, names, connect } = await setUp(t)
  connect()
  const expected = []
  for (const end of ['close', 'delete', 'close']) {
    expected.push(`wren ${expected.length}`)
    await put(expected.at(-1))
    await db.indexArchive(url)
    await becomes(names, expected)
    await db[end]()
    await db.open()
  }
})
