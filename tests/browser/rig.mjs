// What a case is given: tabs of the app, a receiver, and clean-up.
import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'

const WAIT_LIMIT_MS = 20_000

export async function until(condition, awaited) {
  const deadline = Date.now() + WAIT_LIMIT_MS
  while (!(await condition())) {
    assert.ok(Date.now() < deadline, `Gave up waiting for ${awaited}`)
    await sleep(20)
  }
}

/** Opens the database in a tab, as the globals `db` and `notes`. */
export function open(page, name, options) {
  return page.evaluate(
    async ([name, options]) => {
      globalThis.db = await taladb.openDB(name, options)
      globalThis.notes = db.collection('notes')
    },
    [name, options],
  )
}

export async function flush(page) {
  const status = await page.evaluate(() => db.flushWebhook(15_000).then(db.webhook.status))
  assert.equal(status.pending, 0, JSON.stringify(status))
}

let files = 0

export function createRig({ browser, url, receiver, app }) {
  const deferred = []
  const uncaught = []
  const control = async (path, body) =>
    (await fetch(`${receiver}/control${path}`, { method: 'POST', body })).json()

  const rig = {
    browser,
    url,
    receiver,
    app,
    name: `case-${++files}.db`,
    defer: (action) => deferred.unshift(action),

    async page(address = url, prepare) {
      const page = await browser.newPage()
      rig.defer(() => page.close())
      page.on('pageerror', (error) => uncaught.push(error.stack ?? error.message))
      await prepare?.(page)
      await page.goto(address)
      await page.waitForFunction(() => globalThis.taladb)
      return page
    },

    /** A new tab with the case's database open. The first owns the file. */
    async tab(options) {
      const page = await rig.page()
      await open(page, rig.name, options)
      return page
    },

    async crash(page) {
      const session = await browser.newCDPSession(page)
      const crashed = page.waitForEvent('crash')
      // It is never answered.
      session.send('Page.crash').catch(() => {})
      await crashed
    },

    /** Freezes a tab as a phone does in the background, and gives a function that resumes it. */
    async freeze(page) {
      // Playwright keeps every page focused through its own session, and a focused page never freezes.
      const { _client: session } = page._connection.toImpl(page).delegate._mainFrameSession
      const frozen = page.waitForEvent('console', (message) => message.text() === 'frozen')
      await page.evaluate(() => document.addEventListener('freeze', () => console.log('frozen')))
      await session.send('Emulation.setFocusEmulationEnabled', { enabled: false })
      await session.send('Page.setWebLifecycleState', { state: 'frozen' })
      await frozen
      return async () => {
        await session.send('Page.setWebLifecycleState', { state: 'active' })
        await session.send('Emulation.setFocusEmulationEnabled', { enabled: true })
      }
    },

    async inbox() {
      const { id } = await control('')
      const endpoint = `${receiver}/inbox/${id}/`
      const requests = () => control(`/${id}/requests`)
      return {
        requests,
        block: (options) => ({ enabled: true, endpoint, ...options }),
        script: (...rules) => control(`/${id}/script`, JSON.stringify(rules)),
        release: () => control(`/${id}/release`),
        /** Each request as its document's id and its Authorization header. */
        log: async () =>
          (await requests()).map(({ body, headers }) =>
            [JSON.parse(body).id, headers.authorization].filter(Boolean).join(' '),
          ),
      }
    },

    async end() {
      for (const action of deferred) await action()
      assert.deepEqual(uncaught, [], 'A page had an uncaught error.')
    },
  }
  return rig
}
