import { execFileSync, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import * as fs from 'node:fs'
import { createServer } from 'node:http'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { pathToFileURL } from 'node:url'
import { WebDB } from 'taladb/webdb'

let top, root, url, db, seen
const at = (path) => join(root, path)
const names = async () => (await db.birds.orderBy('name').toArray()).map(({ name }) => name)

function save(path, name) {
  fs.mkdirSync(dirname(at(path)), { recursive: true })
  fs.writeFileSync(at(path), JSON.stringify({ name }))
}

async function open(options = {}, file = join(top, 'index.db')) {
  await db?.close()
  db = new WebDB(file, options)
  db.define('birds', { index: 'name' })
  for (const event of ['missing', 'found', 'error'])
    db.on(`source-${event}`, (_, error) => seen.push(error?.message ?? event))
  await db.open()
  await db.indexArchive(url)
}

async function becomes(read, expected) {
  const deadline = Date.now() + 10_000
  while (JSON.stringify(await read()) !== JSON.stringify(expected) && Date.now() < deadline)
    await setTimeout(10)
  expect(await read()).toEqual(expected)
}

beforeEach(() => {
  top = fs.mkdtempSync(join(tmpdir(), 'taladb-sources-'))
  root = join(top, 'my birds')
  url = pathToFileURL(root).href
  seen = []
  save('wren.json', 'wren')
})
afterEach(async () => {
  await db?.close()
  fs.rmSync(top, { recursive: true })
})

describe('a folder', () => {
  test('follows saves by rename, and subfolders that come, move and go', async () => {
    await open()
    save('draft', 'rook')
    fs.renameSync(at('draft'), at('wren.json'))
    save('a/b/owl.json', 'owl')
    await becomes(names, ['owl', 'rook'])
    fs.renameSync(at('a'), at('c'))
    await becomes(async () => (await db.birds.get(`${url}/c/b/owl.json`))?.name, 'owl')
    save('c/b/owl.json', 'tit')
    await becomes(names, ['rook', 'tit'])
    fs.rmSync(at('c'), { recursive: true })
    await becomes(names, ['rook'])
  })

  test('reads only what changed while it was closed', async () => {
    save('owl.json', 'owl')
    await open()
    const indexedAt = async () => (await db.birds.get(`${url}/wren.json`)).getIndexedAt()
    const before = await indexedAt()
    await db.close()
    fs.rmSync(at('owl.json'))
    save('rook.json', 'rook')
    await open()
    expect([await names(), await indexedAt()]).toEqual([['rook', 'wren'], before])
  })

  test('keeps its records while it is gone, or an empty folder stands in its place', async () => {
    await open()
    fs.renameSync(root, join(top, 'away'))
    await becomes(() => seen, ['missing'])
    fs.mkdirSync(root)
    await open()
    expect(await names()).toEqual(['wren'])
    await expect(db.birds.put(`${url}/owl.json`, { name: 'owl' })).rejects.toThrow('empty folder')
    fs.renameSync(join(top, 'away'), root)
    await becomes(() => seen, ['missing', 'missing', 'found'])
    fs.rmSync(at('wren.json'))
    await becomes(names, [])
  })

  test('skips what is not a record file, and reports what looks like one', async () => {
    save('.git/a.json', 'git')
    save('x/node_modules/a.json', 'module')
    execFileSync('mkfifo', [at('pipe.json')])
    fs.writeFileSync(at('latin.json'), '{"name":"é"}', 'latin1')
    fs.writeFileSync(at('huge.json'), Buffer.alloc(9 * 2 ** 20))
    await open()
    expect(await names()).toEqual(['wren'])
    expect(seen.sort()).toEqual([
      expect.stringMatching(/latin.*UTF-8/),
      expect.stringMatching(/huge.*8 MiB/),
    ])
    await expect(db.getArchive(url).readFile('/pipe.json')).rejects.toThrow('not a plain file')
  })

  test('neither reads nor writes through a symbolic link', async () => {
    save('../outside/owl.json', 'owl')
    fs.symlinkSync(join(top, 'outside'), at('out'))
    fs.symlinkSync(join(top, 'outside/owl.json'), at('owl.json'))
    await open()
    expect(await names()).toEqual(['wren'])
    const archive = db.getArchive(url)
    for (const path of ['/owl.json', '/out/owl.json', '/out/new/a.json', '/../outside/owl.json'])
      for (const call of ['readFile', 'writeFile', 'unlink'])
        await expect(archive[call](path, '{}')).rejects.toThrow('inside')
    expect(fs.readdirSync(join(top, 'outside'))).toEqual(['owl.json'])
  })

  test('writes files, keeps their permissions and leaves no drafts', async () => {
    fs.chmodSync(at('wren.json'), 0o600)
    await open()
    await db.birds.put(`${url}/wren.json`, { name: 'rook' })
    await db.birds.put(`${url}/night/owl%231.json`, { name: 'owl' })
    expect(fs.statSync(at('wren.json')).mode & 0o777).toBe(0o600)
    expect(fs.readdirSync(at('night'))).toEqual(['owl#1.json'])
    save('night/owl#1.json', 'tit')
    await becomes(names, ['rook', 'tit'])
  })

  test('is one source however it is spelled, and nothing outside it can be written', async () => {
    save('../other/owl.json', 'owl')
    await open()
    await db.indexArchive(`file://localhost${root}/`)
    expect([db.listSources(), await db.birds.count()]).toEqual([[url], 1])
    const outside = pathToFileURL(at('../other/owl.json')).href
    for (const call of ['put', 'update', 'upsert', 'delete'])
      await expect(db.birds[call](outside, {})).rejects.toThrow('no known folder')
    await expect(db.indexFile(outside)).rejects.toThrow('no known folder')
    expect(fs.readFileSync(at('../other/owl.json'), 'utf8')).toBe('{"name":"owl"}')
    await db.unindexArchive(url)
    await expect(db.birds.put(`${url}/owl.json`, {})).rejects.toThrow('no known folder')
  })

  test('loses the record of a file that goes before any listing has seen it', async () => {
    await open()
    await db.indexArchive(url, { watch: false })
    await db.birds.put(`${url}/owl.json`, { name: 'owl' })
    save('rook.json', 'rook')
    await db.indexFile(`${url}/rook.json`)
    expect(await names()).toEqual(['owl', 'rook', 'wren'])
    for (const path of ['owl.json', 'rook.json']) fs.rmSync(at(path))
    await open()
    expect(await names()).toEqual(['wren'])
  })

  test('neither replaces nor deletes a read-only file', async () => {
    fs.chmodSync(at('wren.json'), 0o444)
    await open()
    for (const call of ['put', 'update', 'delete'])
      await expect(db.birds[call](`${url}/wren.json`, {})).rejects.toMatchObject({
        code: 'READ_ONLY',
      })
    expect([await names(), fs.readFileSync(at('wren.json'), 'utf8')]).toEqual([
      ['wren'],
      '{"name":"wren"}',
    ])
  })

  test('misses nothing in a flood of changes, with the database inside it', async () => {
    await open({}, at('index.db'))
    for (let n = 0; n < 2500; n++) save(`${n}.json`, 'gull')
    await becomes(() => db.birds.count(), 2501)
  })
})

describe('a static site', () => {
  let server, requests, override
  const manifest = () =>
    spawnSync(process.execPath, [join(__dirname, '../../dist/cli.mjs'), 'manifest', root], {
      encoding: 'utf8',
    })

  beforeEach(async () => {
    requests = []
    override = {}
    server = createServer((request, response) => {
      const path = decodeURIComponent(request.url.replace(/^\/site|\?.*/g, ''))
      response.on('finish', () => requests.push(`${response.statusCode} ${path}`))
      if (override[path]) return override[path](response)
      if (!fs.existsSync(at(path))) return response.writeHead(404).end()
      const etag = `"${fs.statSync(at(path)).mtimeMs}"`
      if (request.headers['if-none-match'] === etag) return response.writeHead(304).end()
      response.writeHead(200, { etag }).end(fs.readFileSync(at(path)))
    })
    await once(server.listen(0, '127.0.0.1'), 'listening')
    url = `http://127.0.0.1:${server.address().port}/site`
    manifest()
  })
  afterEach(() => server.close().closeAllConnections())

  test('is polled with ETags, and only changed files are fetched, also after a restart', async () => {
    await open({ pollMs: 20 })
    await becomes(() => requests.includes('304 /taladb-manifest.json'), true)
    fs.writeFileSync(at('é #1%.json'), '\ufeff{"name":"owl"}')
    save('.private/key.json', 'secret')
    manifest()
    await becomes(names, ['owl', 'wren'])
    fs.rmSync(at('wren.json'))
    manifest()
    await open()
    expect(await names()).toEqual(['owl'])
    expect(requests.filter((line) => !line.includes('manifest'))).toEqual([
      '200 /wren.json',
      '200 /é #1%.json',
    ])
    await expect(db.birds.put(`${url}/a.json`, {})).rejects.toMatchObject({ code: 'READ_ONLY' })
  })

  test.each([
    ['a stale file', (response) => response.end('{"name":"stale"}'), 'differs'],
    ['a file not yet there', (response) => response.writeHead(404).end(), '404'],
    [
      'a redirect',
      (response) => response.writeHead(302, { location: '/other' }).end(),
      'redirects',
    ],
  ])('keeps the old record through %s, and then catches up', async (_, reply, message) => {
    await open({ pollMs: 20 })
    override['/wren.json'] = reply
    save('wren.json', 'rook')
    manifest()
    await becomes(() => seen.length > 0, true)
    expect([seen[0], await names()]).toEqual([expect.stringContaining(message), ['wren']])
    override = {}
    await becomes(names, ['rook'])
    expect(requests.join()).not.toContain('/other')
  })

  test('is missing while it fails, and then found', async () => {
    await open({ pollMs: 20 })
    override['/taladb-manifest.json'] = (response) => response.writeHead(503).end()
    await becomes(() => seen, ['missing'])
    override = {}
    await becomes(() => seen, ['missing', 'found'])
    expect(await names()).toEqual(['wren'])
  })

  test.each(['/taladb-manifest.json', '/wren.json'])(
    'has its request for %s aborted by close',
    async (path) => {
      let response
      override[path] = (held) => (response = held)
      const opening = open()
      await becomes(() => response !== undefined, true)
      await Promise.all([db.close(), opening, once(response, 'close')])
      expect(seen).toEqual([])
    },
  )

  test('skips an entry that leads outside, and a body that goes on too long', async () => {
    const listed = JSON.parse(fs.readFileSync(at('taladb-manifest.json'), 'utf8'))
    Object.assign(listed.files, { '/a/../../out.json': '0', '/long.json': '0' })
    fs.writeFileSync(at('taladb-manifest.json'), JSON.stringify(listed))
    override['/long.json'] = (response) => response.write(Buffer.alloc(9 * 2 ** 20))
    await open()
    expect(await names()).toEqual(['wren'])
    expect(seen.join()).toMatch(/long.json.*8 MiB/)
    expect(requests.join()).not.toContain('out.json')
  })

  test('gets no manifest while a file is not UTF-8, and says that it has none', async () => {
    fs.rmSync(at('taladb-manifest.json'))
    fs.writeFileSync(at('latin.json'), '{"name":"é"}', 'latin1')
    expect(manifest()).toMatchObject({ status: 1, stderr: expect.stringMatching(/latin.*UTF-8/) })
    await open()
    expect(seen).toEqual([expect.stringContaining('taladb manifest <folder>')])
  })
})
