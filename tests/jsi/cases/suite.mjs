import assert from 'node:assert/strict'
import { startReceiver } from '../../support/receiver.mjs'

export default {
  async 'the behavioural suite runs to its end'({ host, defer, report }) {
    const receiver = await startReceiver()
    defer(receiver.close)
    let reported = 0
    const app = host.startApp({
      onNotice({ name, error }) {
        reported++
        report(name, error)
      },
    })
    const { passed, failed } = await app.call('runSuite', receiver.url)
    assert.ok(reported > 0)
    assert.equal(reported, passed + failed)
  },
}
