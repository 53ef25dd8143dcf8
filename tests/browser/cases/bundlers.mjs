import assert from 'node:assert/strict'
import { join } from 'node:path'
import { createServer } from 'vite'
import { root } from '../../../scripts/shell.mjs'
import { node } from '../../package/apps.mjs'
import { open } from '../rig.mjs'

async function developmentServer(t) {
  const options = { root: t.app, logLevel: 'error', server: { host: '127.0.0.1', port: 0 } }
  const server = await (await createServer(options)).listen()
  t.defer(() => server.close())
  return server
}

async function checkKeepsData(t, address) {
  const page = await t.page(address)
  assert.equal(await page.evaluate(() => crossOriginIsolated), false)
  await open(page, t.name)
  await page.evaluate(() => notes.insert({ _id: 'a', title: 'Milk' }))
  await page.reload()
  await page.waitForFunction(() => globalThis.taladb)
  await open(page, t.name, { create: false })
  assert.equal((await page.evaluate(() => notes.findOne({ _id: 'a' }))).title, 'Milk')
}

const withPolicy = (policy) => (page) =>
  page.route(/\/$/, async (route) => {
    const headers = { 'Content-Type': 'text/html', 'Content-Security-Policy': policy }
    await route.fulfill({ response: await route.fetch(), headers })
  })

export default {
  "data survives a reload in Vite's production build": (t) => checkKeepsData(t, t.url),

  async "data survives a reload on Vite's development server"(t) {
    await checkKeepsData(t, (await developmentServer(t)).resolvedUrls.local[0])
  },

  async 'the engine is downloaded at the first open, not with the page'(t) {
    const page = await t.page()
    const isLoaded = () =>
      performance.getEntriesByType('resource').some(({ name }) => name.includes('payload'))
    assert.equal(await page.evaluate(isLoaded), false)
    await open(page, ':memory:')
    assert.equal(await page.evaluate(isLoaded), true)
  },

  async "Vite's server rendering gets the Node.js build"(t) {
    const { openDB } = await (await developmentServer(t)).ssrLoadModule('/server.js')
    const db = await openDB(':memory:', { configPath: false })
    assert.equal(await db.collection('notes').count(), 0)
    await db.close()
  },

  async "a server can import the browser's build, and an open there says why it fails"(t) {
    const program = `
      const { openDB } = await import('./server.js')
      console.log(await openDB('app.db').catch((error) => error.message))`
    const flags = ['--conditions=browser', '--input-type=module', '--eval', program]
    assert.match((await node(t.app, flags)).stdout, /^CANNOT_OPEN: .*renders on a server/)
  },

  async "Jest's jsdom, which asks for the browser's build, runs on the Node.js engine"(t) {
    const jest = join(root, 'node_modules/jest/bin/jest.js')
    const testEnvironment = join(root, 'node_modules/jest-environment-jsdom')
    const config = { testEnvironment, transform: {}, testMatch: ['<rootDir>/jsdom.test.cjs'] }
    const { stderr } = await node(t.app, [jest, '--config', JSON.stringify(config)])
    assert.match(stderr, /1 passed/)
  },

  async 'the documented Content Security Policy is enough, and a stricter one is named'(t) {
    const base = "default-src 'self'; img-src data:; script-src 'self' 'wasm-unsafe-eval'"
    await open(await t.page(t.url, withPolicy(`${base}; worker-src blob:`)), t.name)
    const strict = await t.page(t.url, withPolicy(base))
    await assert.rejects(open(strict, 'strict.db'), /CANNOT_OPEN: .*worker-src blob:/)
  },
}
