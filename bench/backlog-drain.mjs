// Drains a backlog in a process that did not write it, so that its memory is delivery's alone.
import { openDB } from '../dist/node.mjs'

const { path, format, config, phases } = JSON.parse(process.argv[2])
const db = await openDB(path, { [format]: config })
const delivery = db[format]

/** The rate and the resident memory in each tenth of the next `events` deliveries. */
function measure(events) {
  const tenths = []
  const first = delivery.status().delivered
  let last = { delivered: first, at: performance.now() }
  return new Promise((resolve) => {
    const stop = delivery.subscribe(({ delivered }) => {
      if (delivered - first < ((tenths.length + 1) * events) / 10) return
      const at = performance.now()
      const rate = ((delivered - last.delivered) / (at - last.at)) * 1000
      tenths.push({ rate, rss: process.memoryUsage.rss() })
      last = { delivered, at }
      if (tenths.length < 10) return
      stop()
      resolve(tenths)
    })
  })
}

process.on('disconnect', () => process.exit())
process.on('message', async () => {
  if (phases.length === 0) return db.close().then(() => process.disconnect())
  const tenths = measure(phases.shift())
  // This ends the backoff of a document that has been failing.
  await delivery.flush(0)
  process.send({ tenths: await tenths, pending: delivery.status().pending })
})
process.send('open')
