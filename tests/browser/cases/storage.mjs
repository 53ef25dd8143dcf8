import assert from 'node:assert/strict'
import { open } from '../rig.mjs'

export default {
  async 'a full quota gives DISK_FULL, loses nothing, and ends when there is room'(t) {
    const page = await t.page()
    const session = await t.browser.newCDPSession(page)
    const { origin } = new URL(t.url)
    const { usage } = await session.send('Storage.getUsageAndQuota', { origin })
    await session.send('Storage.overrideQuotaForOrigin', { origin, quotaSize: usage + 4_000_000 })
    const lift = () => session.send('Storage.overrideQuotaForOrigin', { origin })
    t.defer(lift)
    await open(page, t.name)
    const { code, written } = await page.evaluate(async () => {
      for (let written = 0; written < 200; written++) {
        const code = await notes.insert({ text: 'x'.repeat(100_000) }).then(
          () => undefined,
          (error) => error.code,
        )
        if (code) return { code, written }
      }
      return {}
    })
    assert.equal(code, 'DISK_FULL')
    assert.ok(written > 0)
    assert.equal(await page.evaluate(() => notes.count()), written)
    await lift()
    await page.evaluate(() => notes.insert({ text: 'x'.repeat(100_000) }).then(db.close))
    await open(page, t.name)
    assert.equal(await page.evaluate(() => notes.count()), written + 1)
  },

  async "without OPFS a name is refused, and ':memory:' works"(t) {
    const remove = () => delete StorageManager.prototype.getDirectory
    const page = await t.page(t.url, (page) => page.addInitScript(remove))
    await assert.rejects(open(page, t.name), /CANNOT_OPEN: .*OPFS/)
    await open(page, ':memory:')
    assert.equal(await page.evaluate(() => notes.insert({}).then(() => notes.count())), 1)
  },

  async 'where the browser withholds OPFS, as some private windows do, a name is refused'(t) {
    function withhold() {
      const refusal = `StorageManager.prototype.getDirectory = async () => {
        throw new DOMException('Denied', 'SecurityError')
      };`
      const { createObjectURL } = URL
      URL.createObjectURL = (code) => createObjectURL(new Blob([refusal, code], code))
    }
    const page = await t.page(t.url, (page) => page.addInitScript(withhold))
    await assert.rejects(open(page, t.name), /CANNOT_OPEN: .*OPFS/)
    // The failed open has kept no lock.
    await t.tab()
  },
}
